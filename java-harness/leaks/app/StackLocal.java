package app;

import host.HostThreads;
import host.StackHolder;

/** A server thread that runs only server code has an application object in a local variable. */
public final class StackLocal implements Runnable {
    @Override
    public void run() {
        StackHolder holder = new StackHolder(new Payload());
        HostThreads.create("host-stack-holder", holder).start();
        holder.awaitTaken();
    }
}
