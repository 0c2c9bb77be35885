package app;

import host.HostThreads;
import host.Names;

/** Never stops a plain thread that runs its task. */
public final class OwnThreadRunnable implements Runnable {
    @Override
    public void run() {
        new Thread(new Heartbeat(), Names.next("app-heartbeat")).start();
    }

    private static final class Heartbeat implements Runnable {
        @Override
        public void run() {
            HostThreads.parkForever();
        }
    }
}
