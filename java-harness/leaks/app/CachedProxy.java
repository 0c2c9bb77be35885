package app;

import host.Caches;
import host.Plugins;

/** The server keeps a proxy whose generated class is its only tie to the application. */
public final class CachedProxy implements Runnable {
    @Override
    public void run() {
        Caches.OBJECTS.add(Plugins.proxyIn(getClass().getClassLoader()));
    }
}
