package app;

import host.Caches;
import host.Pools;
import host.RequestContext;
import java.util.ArrayList;
import java.util.List;

/** Two independent holders reach the application through the same JDK list. */
public final class SharedCollection implements Runnable {
    @Override
    public void run() {
        List<Payload> shared = new ArrayList<>();
        for (int i = 0; i < 3; i++) {
            shared.add(new Payload());
        }
        Caches.OBJECTS.add(shared);
        Pools.runOnWorker(() -> RequestContext.PRINCIPAL.set(shared));
    }
}
