package app;

import host.Caches;

/** The server holds an application object only as a weak key. */
public final class CleanWeak implements Runnable {
    @Override
    public void run() {
        Caches.WEAK_KEYS.put(new Payload(), "seen");
    }
}
