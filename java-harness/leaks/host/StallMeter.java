package host;

import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** Measures the longest gap between the ticks of one thread. */
final class StallMeter {
    private static final long TICK_NANOS = TimeUnit.MICROSECONDS.toNanos(200);

    private final Thread ticker = HostThreads.create("host-ticker", this::tick);
    private final CountDownLatch ticking = new CountDownLatch(1);
    private volatile boolean stopped;
    private long longestNanos;

    private StallMeter() {}

    static StallMeter start() throws InterruptedException {
        StallMeter meter = new StallMeter();
        meter.ticker.start();
        meter.ticking.await();
        return meter;
    }

    /** Returns the longest gap in microseconds, the tick's own length included. */
    long stop() throws InterruptedException {
        stopped = true;
        ticker.join();
        return TimeUnit.NANOSECONDS.toMicros(longestNanos);
    }

    private void tick() {
        long last = System.nanoTime();
        ticking.countDown();
        boolean finalTick;
        do {
            LockSupport.parkNanos(TICK_NANOS);
            // Read before the clock, or a pause that ends just before stop() could go uncounted.
            finalTick = stopped;
            long now = System.nanoTime();
            longestNanos = Math.max(longestNanos, now - last);
            last = now;
        } while (!finalTick);
    }
}
