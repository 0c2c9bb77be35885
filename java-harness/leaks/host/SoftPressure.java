package host;

import java.lang.ref.SoftReference;

/**
 * Makes the JVM clear its soft references by filling the heap with softly held ballast, which
 * cannot cause an OutOfMemoryError. It touches the whole heap, so keep -Xmx small.
 */
final class SoftPressure {
    private SoftPressure() {}

    static void clearSoftReferences() {
        SoftReference<Block> ballast = new SoftReference<>(new Block());
        boolean held = true;
        while (held) {
            held = append(ballast, new Block());
        }
    }

    // The ballast is strongly held only here, where nothing allocates. Each get() also makes it
    // the most recently used soft reference, so it is the last to go.
    static boolean append(SoftReference<Block> ballast, Block block) {
        Block head = ballast.get();
        if (head == null) {
            return false;
        }
        head.insert(block);
        return true;
    }
}
