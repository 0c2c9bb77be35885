package host;

import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.ManagementFactory;
import java.lang.ref.SoftReference;

/**
 * Fills the heap without an OutOfMemoryError. The space to leave is held softly while the rest is
 * filled, so the JVM frees it at the point where it would have thrown. Other soft references go too.
 */
final class HeapFiller {
    // Enough to deploy a case afterwards.
    private static final long MIN_FREE_BYTES = 512 * 1024;
    private static final int MIN_FREE_REGIONS = 2;
    private static final int PASSES = 3;
    private static final Block BALLAST = new Block();

    private HeapFiller() {}

    static void leaveFree(long bytes) {
        BALLAST.next = null;
        // G1 allocates only in wholly free regions.
        long free = Math.max(bytes, Math.max(MIN_FREE_BYTES, MIN_FREE_REGIONS * g1RegionBytes()));
        // G1 may give up the reserve while it still has room, so top up.
        for (int pass = 0; pass < PASSES; pass++) {
            fillAround(free);
        }
    }

    private static void fillAround(long free) {
        System.gc();
        Runtime runtime = Runtime.getRuntime();
        long available = runtime.maxMemory() - runtime.totalMemory() + runtime.freeMemory();
        if (free >= available) {
            return;
        }
        SoftReference<Block> reserve = new SoftReference<>(new Block());
        for (long size = 0; size < free; size += Block.BYTES) {
            if (!SoftPressure.append(reserve, new Block())) {
                return;
            }
        }
        while (reserve.get() != null) {
            BALLAST.insert(new Block());
        }
    }

    /** Zero under other collectors. */
    private static long g1RegionBytes() {
        HotSpotDiagnosticMXBean vm =
                ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
        return Long.parseLong(vm.getVMOption("G1HeapRegionSize").getValue());
    }
}
