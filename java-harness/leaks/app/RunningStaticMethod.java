package app;

import host.HostThreads;
import host.StaticCall;
import java.util.concurrent.CountDownLatch;

/** A server thread never returns from a static method. No instance of any class here remains. */
public final class RunningStaticMethod implements Runnable {
    private static final CountDownLatch ENTERED = new CountDownLatch(1);

    @Override
    public void run() {
        // No lambda here: its call site would keep an instance.
        try {
            StaticCall.start("host-static-caller", RunningStaticMethod.class.getMethod("serve"));
            ENTERED.await();
        } catch (NoSuchMethodException | InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    public static void serve() {
        ENTERED.countDown();
        HostThreads.parkForever();
    }
}
