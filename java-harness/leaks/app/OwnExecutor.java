package app;

import host.Names;
import host.Unchecked;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Never shuts down its executor, whose idle thread runs only JDK code. */
public final class OwnExecutor implements Runnable {
    private static final ExecutorService EXECUTOR =
            Executors.newFixedThreadPool(1, task -> new Thread(task, Names.next("app-executor")));

    @Override
    public void run() {
        Unchecked.run(() -> EXECUTOR.submit(() -> {}).get());
    }
}
