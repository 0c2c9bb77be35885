package host;

import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;

/** A task that moves an object into a local variable and keeps it there for good. */
public final class StackHolder implements Runnable {
    private final AtomicReference<Object> handover;
    private final CountDownLatch taken = new CountDownLatch(1);
    private volatile int lastHash;

    public StackHolder(Object value) {
        handover = new AtomicReference<>(value);
    }

    @Override
    public void run() {
        Object held = handover.getAndSet(null);
        taken.countDown();
        while (true) {
            LockSupport.park();
            // A later use keeps the local alive in compiled code.
            lastHash = System.identityHashCode(held);
        }
    }

    public void awaitTaken() {
        Unchecked.run(taken::await);
    }
}
