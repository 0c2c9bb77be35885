package app;

import host.Caches;
import host.Plugins;

/** The server keeps a loader whose parent is the application's. */
public final class CachedChildLoader implements Runnable {
    @Override
    public void run() {
        Caches.OBJECTS.add(Plugins.childOf(getClass().getClassLoader()));
    }
}
