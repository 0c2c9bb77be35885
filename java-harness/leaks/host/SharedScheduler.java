package host;

import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;

/** The server's scheduled executor. */
public final class SharedScheduler {
    public static final ScheduledExecutorService EXECUTOR =
            Executors.newScheduledThreadPool(1, HostThreads.factory("host-scheduler"));

    private SharedScheduler() {}
}
