package app;

import host.Caches;
import host.Link;

/** An application object lies 100,000 links from the nearest root. */
public final class LongListTail implements Runnable {
    private static final int LINKS = 100_000;

    @Override
    public void run() {
        Caches.history = new Link(new Payload(), Caches.history);
        for (int i = 1; i < LINKS; i++) {
            Caches.history = new Link(i, Caches.history);
        }
    }
}
