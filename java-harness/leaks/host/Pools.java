package host;

import java.util.Collections;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/** The server's shared thread pools. Their threads outlive every application. */
public final class Pools {
    private static final int CROWD_SIZE = 200;
    private static final ExecutorService WORKER =
            Executors.newFixedThreadPool(1, HostThreads.factory("host-worker"));
    private static final ExecutorService CROWD =
            Executors.newFixedThreadPool(CROWD_SIZE, HostThreads.factory("host-crowd"));

    private Pools() {}

    public static void runOnWorker(Runnable task) {
        Unchecked.run(() -> WORKER.submit(task).get());
    }

    /** Runs the task once on each thread of the large pool. */
    public static void runOnCrowd(Runnable task) {
        CountDownLatch allBusy = new CountDownLatch(CROWD_SIZE);
        Callable<Void> once = () -> {
            allBusy.countDown();
            allBusy.await();
            task.run();
            return null;
        };
        Unchecked.run(() -> {
            for (Future<Void> result : CROWD.invokeAll(Collections.nCopies(CROWD_SIZE, once))) {
                result.get();
            }
        });
    }
}
