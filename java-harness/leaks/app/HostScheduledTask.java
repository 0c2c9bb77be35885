package app;

import host.SharedScheduler;
import java.util.concurrent.TimeUnit;

/** Never cancels its task on the server's scheduled executor. */
public final class HostScheduledTask implements Runnable {
    @Override
    public void run() {
        SharedScheduler.EXECUTOR.scheduleAtFixedRate(new Refresh(), 1, 1, TimeUnit.DAYS);
    }

    private static final class Refresh implements Runnable {
        @Override
        public void run() {}
    }
}
