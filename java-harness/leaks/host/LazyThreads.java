package host;

/** Shared threads that a careless library starts on first use, on whichever thread calls it. */
public final class LazyThreads {
    private static boolean reaperStarted;
    private static boolean flusherStarted;

    private LazyThreads() {}

    /** Inherits the caller's context loader and access-control context. */
    public static synchronized void ensureReaper() {
        if (!reaperStarted) {
            reaperStarted = true;
            idleThread("host-lazy-reaper").start();
        }
    }

    /** Resets the context loader, but still inherits the access-control context. */
    public static synchronized void ensureFlusher() {
        if (!flusherStarted) {
            flusherStarted = true;
            Thread thread = idleThread("host-lazy-flusher");
            thread.setContextClassLoader(LazyThreads.class.getClassLoader());
            thread.start();
        }
    }

    private static Thread idleThread(String name) {
        Thread thread = new Thread(HostThreads::parkForever, name);
        thread.setDaemon(true);
        return thread;
    }
}
