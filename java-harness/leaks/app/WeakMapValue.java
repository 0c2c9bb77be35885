package app;

import host.Caches;
import java.util.Collections;

/** A WeakHashMap holds its values strongly, and this one refers to its key. */
public final class WeakMapValue implements Runnable {
    @Override
    public void run() {
        Payload key = new Payload();
        Caches.WEAK_KEYS.put(key, Collections.singletonList(key));
    }
}
