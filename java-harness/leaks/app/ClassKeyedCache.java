package app;

import host.Caches;

/** One of its classes is a key in a static cache of the server. */
public final class ClassKeyedCache implements Runnable {
    @Override
    public void run() {
        Caches.BY_CLASS.put(Payload.class, "serializer");
    }
}
