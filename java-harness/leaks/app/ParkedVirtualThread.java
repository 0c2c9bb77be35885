package app;

import host.HostThreads;
import host.VirtualThreads;

/** A virtual thread is parked for good in an application task. */
public final class ParkedVirtualThread implements Runnable {
    @Override
    public void run() {
        VirtualThreads.startAndAwaitPark("app-virtual-waiter", new Waiter());
    }

    private static final class Waiter implements Runnable {
        @Override
        public void run() {
            HostThreads.parkForever();
        }
    }
}
