package host;

import java.lang.ref.SoftReference;
import java.util.ArrayList;
import java.util.List;

/** Work that needs the room that its previous round took, on its stack and in a soft cache, to be free again. */
final class Batches {
    private static final int ROWS_PER_MEGABYTE = 10;
    private static final int ROW_BYTES = 100_000;
    private static final long ROUND_MILLIS = 100;
    private static final List<SoftReference<Object[]>> CACHE = new ArrayList<>();

    private Batches() {}

    static void start(int megabytes) {
        HostThreads.create("host-batches", () -> {
            while (true) {
                CACHE.clear();
                rows(megabytes).forEach(row -> CACHE.add(new SoftReference<>(row)));
                rows(megabytes);
            }
        }).start();
    }

    private static List<Object[]> rows(int megabytes) {
        List<Object[]> rows = new ArrayList<>();
        while (rows.size() < megabytes * ROWS_PER_MEGABYTE) {
            rows.add(new Object[] {new byte[ROW_BYTES]});
        }
        Unchecked.run(() -> Thread.sleep(ROUND_MILLIS));
        return rows;
    }
}
