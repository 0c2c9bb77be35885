package app;

import host.Caches;

/** The server keeps an array with no elements, whose type alone holds the loader. */
public final class CachedEmptyArray implements Runnable {
    @Override
    public void run() {
        Caches.OBJECTS.add(new Payload[0]);
    }
}
