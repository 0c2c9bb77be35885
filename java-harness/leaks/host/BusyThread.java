package host;

import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** A thread with a deep stack that keeps waking, like a server's under light load. */
final class BusyThread implements Runnable {
    private static final int DEPTH = 100;
    private static final long PARK_NANOS = TimeUnit.MILLISECONDS.toNanos(20);

    private final Object lock = new Object();
    private final CountDownLatch deep;
    private long checksum;

    private BusyThread(CountDownLatch deep) {
        this.deep = deep;
    }

    static void startMany(int count) throws InterruptedException {
        CountDownLatch deep = new CountDownLatch(count);
        for (int i = 0; i < count; i++) {
            HostThreads.create("host-busy", new BusyThread(deep)).start();
        }
        deep.await();
    }

    @Override
    public void run() {
        descend(DEPTH);
    }

    private void descend(int depth) {
        if (depth > 0) {
            descend(depth - 1);
            return;
        }
        deep.countDown();
        while (true) {
            synchronized (lock) {
                checksum = checksum * 31 + Long.toString(checksum).hashCode();
            }
            LockSupport.parkNanos(PARK_NANOS);
        }
    }
}
