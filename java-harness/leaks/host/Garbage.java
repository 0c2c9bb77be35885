package host;

/** Allocates short-lived objects. */
final class Garbage {
    // Storing each array stops the compiler from removing the allocation.
    private static volatile byte[] sink;

    private Garbage() {}

    static void churn(int megabytes) {
        for (long i = 0; i < megabytes * 1024L; i++) {
            sink = new byte[1024];
        }
        sink = null;
    }
}
