package app;

import host.Caches;
import host.Unchecked;

/** The server keeps a reflective Method of an application class. */
public final class CachedMethod implements Runnable {
    @Override
    public void run() {
        Unchecked.run(() -> Caches.OBJECTS.add(CachedMethod.class.getMethod("run")));
    }
}
