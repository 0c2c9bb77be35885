package app;

import host.EventBus;
import java.util.EventListener;

/** Never removes its listener from a server object. */
public final class HostListener implements Runnable {
    @Override
    public void run() {
        EventBus.INSTANCE.addListener(new ConfigListener());
    }

    private static final class ConfigListener implements EventListener {}
}
