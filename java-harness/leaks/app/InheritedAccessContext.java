package app;

import host.LazyThreads;

/** Is the first to need a shared thread, which inherits only its access-control context. */
public final class InheritedAccessContext implements Runnable {
    @Override
    public void run() {
        LazyThreads.ensureFlusher();
    }
}
