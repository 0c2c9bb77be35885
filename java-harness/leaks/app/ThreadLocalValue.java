package app;

import host.Pools;

/** The value's loader holds the static key, so the weak entry never goes stale. */
public final class ThreadLocalValue implements Runnable {
    private static final ThreadLocal<Payload> CURRENT = new ThreadLocal<>();

    @Override
    public void run() {
        Pools.runOnWorker(() -> CURRENT.set(new Payload()));
    }
}
