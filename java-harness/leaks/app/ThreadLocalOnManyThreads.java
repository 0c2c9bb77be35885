package app;

import host.Pools;

/** One mistake repeated on 200 pool threads. */
public final class ThreadLocalOnManyThreads implements Runnable {
    private static final ThreadLocal<Payload> BUFFER = new ThreadLocal<>();

    @Override
    public void run() {
        Pools.runOnCrowd(() -> BUFFER.set(new Payload()));
    }
}
