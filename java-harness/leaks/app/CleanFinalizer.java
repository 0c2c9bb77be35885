package app;

/** Garbage with a finalizer keeps the loader for one more collection. */
public final class CleanFinalizer implements Runnable {
    private static volatile boolean finalized;

    @Override
    public void run() {
        new Resource();
    }

    private static final class Resource {
        @Override
        protected void finalize() {
            // The JVM ignores an empty finalizer.
            finalized = true;
        }
    }
}
