package cp;

import java.io.IOException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Takes {@code TASK CLASS_PATH}, and runs a child loader's task on a thread that has the system context loader. */
public final class OnPool {
    private OnPool() {}

    public static void main(String[] args) throws IOException {
        ExecutorService pool = Executors.newSingleThreadExecutor(work -> new Thread(work, "shared-pool"));
        Ready.after(() -> pool.submit(Tasks.named(args[0], Loaders.parentFirst(args[1]))).get());
        pool.shutdown();
    }
}
