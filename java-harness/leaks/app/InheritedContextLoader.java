package app;

import host.LazyThreads;

/** Is the first to need a shared thread, which inherits its loader and access-control context. */
public final class InheritedContextLoader implements Runnable {
    @Override
    public void run() {
        LazyThreads.ensureReaper();
    }
}
