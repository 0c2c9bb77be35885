package app;

import host.HostThreads;
import host.Names;

/** Never stops a thread of its own class. */
public final class OwnThreadSubclass implements Runnable {
    @Override
    public void run() {
        new Poller().start();
    }

    private static final class Poller extends Thread {
        Poller() {
            super(Names.next("app-poller"));
        }

        @Override
        public void run() {
            HostThreads.parkForever();
        }
    }
}
