package cp;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/**
 * Takes {@code COUNT}, and buries one real fault among that many failed probes and that many bad
 * casts. Run it with -XX:-OmitStackTraceInFastThrow, or compiled casts reuse one exception.
 */
public final class Storm {
    private static final int THREADS = 4;

    private Storm() {}

    public static void main(String[] args) throws IOException {
        int count = Integer.parseInt(args[0]);
        ExecutorService pool = Executors.newFixedThreadPool(THREADS);
        Ready.after(() -> {
            List<Callable<LinkageError>> shares = new ArrayList<>();
            for (int thread = 0; thread < THREADS; thread++) {
                int first = thread;
                shares.add(() -> share(first, count));
            }
            for (Future<LinkageError> share : pool.invokeAll(shares)) {
                if (share.get() != null) {
                    throw share.get();
                }
            }
            return null;
        });
        pool.shutdown();
    }

    /** Returns the real fault, if it fell to this share, so that the noise goes on after it. */
    private static LinkageError share(int first, int count) throws Exception {
        LinkageError fault = null;
        for (int number = first; number < count; number += THREADS) {
            makeNoise(number);
            if (number == count / 2) {
                try {
                    Tasks.named("app.UsesNewMethod", ClassLoader.getSystemClassLoader()).call();
                } catch (LinkageError real) {
                    fault = real;
                }
            }
        }
        return fault;
    }

    private static void makeNoise(int number) {
        try {
            Class.forName("optional.Feature" + number);
        } catch (ClassNotFoundException expected) {
            // Noise.
        }
        try {
            Object boxed = number;
            ((Runnable) boxed).run();
        } catch (ClassCastException expected) {
            // Noise.
        }
    }
}
