package app;

import host.StackHolder;
import host.VirtualThreads;

/** Only a local variable in a parked virtual thread's stack holds an application object. */
public final class VirtualStackLocal implements Runnable {
    @Override
    public void run() {
        StackHolder holder = new StackHolder(new Payload());
        VirtualThreads.startAndAwaitPark("host-virtual-holder", holder);
        holder.awaitTaken();
    }
}
