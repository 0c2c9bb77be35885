package app;

import host.Caches;

/** The server keeps a lambda that captures nothing. */
public final class CachedLambda implements Runnable {
    @Override
    public void run() {
        Runnable callback = () -> {};
        Caches.OBJECTS.add(callback);
    }
}
