package host;

import java.util.Timer;

/** The server's Timer. */
public final class SharedTimer {
    public static final Timer TIMER = HostContext.call(() -> new Timer("host-timer", true));

    private SharedTimer() {}
}
