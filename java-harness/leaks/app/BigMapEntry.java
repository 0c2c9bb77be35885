package app;

import host.Caches;
import host.Session;

/** One session in a million holds an application object. Needs about 80 MB of heap. */
public final class BigMapEntry implements Runnable {
    private static final int ENTRIES = 1_000_000;

    @Override
    public void run() {
        for (int id = Caches.SESSIONS.size(); id < ENTRIES; id++) {
            Caches.SESSIONS.put(id, new Session());
        }
        // Far from both ends of the table, and clear of earlier deployments.
        int id = ENTRIES * 2 / 3;
        while (Caches.SESSIONS.get(id).attribute != null) {
            id++;
        }
        Caches.SESSIONS.get(id).attribute = new Payload();
    }
}
