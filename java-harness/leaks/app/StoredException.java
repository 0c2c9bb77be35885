package app;

import host.Caches;

/** The server keeps a JDK exception whose hidden backtrace has a frame of this class. */
public final class StoredException implements Runnable {
    @Override
    public void run() {
        Caches.lastFailure = new IllegalStateException("the last request failed");
    }
}
