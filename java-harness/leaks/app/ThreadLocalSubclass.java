package app;

import host.Pools;
import java.util.ArrayList;
import java.util.List;

/** The key is the only application object in the entry, and the value, a JDK list, leads to it. */
public final class ThreadLocalSubclass implements Runnable {
    private static final ThreadLocal<List<Object>> SCOPES = new Scopes();

    @Override
    public void run() {
        Pools.runOnWorker(() -> SCOPES.get().add(SCOPES));
    }

    private static final class Scopes extends ThreadLocal<List<Object>> {
        @Override
        protected List<Object> initialValue() {
            return new ArrayList<>();
        }
    }
}
