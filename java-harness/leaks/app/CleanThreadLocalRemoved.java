package app;

import host.Pools;

/** Uses a ThreadLocal on a pool thread and removes the value. */
public final class CleanThreadLocalRemoved implements Runnable {
    private static final ThreadLocal<Payload> CURRENT = new ThreadLocal<>();

    @Override
    public void run() {
        Pools.runOnWorker(() -> {
            CURRENT.set(new Payload());
            CURRENT.remove();
        });
    }
}
