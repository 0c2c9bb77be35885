package bench;

import java.util.Locale;

/**
 * Times the construction of an exception that has nothing to do with class loading. Takes {@code
 * COUNT}, warms up with as many, and prints {@code constructed COUNT NANOS_EACH}.
 */
public final class ThrowCost {
    /** Short batches get the loop compiled as a whole method, before the timing starts. */
    private static final int BATCH = 1000;

    /** Keeps the compiler from removing the construction. */
    static volatile Throwable sink;

    private ThrowCost() {}

    public static void main(String[] args) {
        int count = Integer.parseInt(args[0]);
        time(count);
        System.out.printf(Locale.ROOT, "constructed %d %.1f%n", count, (double) time(count) / count);
    }

    private static long time(int count) {
        long start = System.nanoTime();
        for (int left = count; left > 0; left -= BATCH) {
            construct(Math.min(left, BATCH));
        }
        return System.nanoTime() - start;
    }

    private static void construct(int count) {
        for (int made = 0; made < count; made++) {
            sink = new IllegalStateException("unrelated");
        }
    }
}
