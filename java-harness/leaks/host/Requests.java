package host;

import java.util.concurrent.Phaser;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicReference;

/** Requests that are still ending after their application has stopped. */
public final class Requests {
    private static final long IDLE_WAIT_SECONDS = 10;

    // The one standing party is whoever calls awaitIdle.
    private static final Phaser IN_FLIGHT = new Phaser(1);

    private Requests() {}

    public static void finishAfter(long millis, Runnable completion) {
        AtomicReference<Runnable> pending = new AtomicReference<>(completion);
        IN_FLIGHT.register();
        HostThreads.create("host-slow-request", () -> {
            try {
                Unchecked.run(() -> Thread.sleep(millis));
                pending.getAndSet(null).run();
            } finally {
                IN_FLIGHT.arriveAndDeregister();
            }
        }).start();
    }

    static void awaitIdle() throws InterruptedException, TimeoutException {
        IN_FLIGHT.awaitAdvanceInterruptibly(IN_FLIGHT.arrive(), IDLE_WAIT_SECONDS, TimeUnit.SECONDS);
    }
}
