package host;

import java.util.concurrent.ThreadFactory;
import java.util.concurrent.locks.LockSupport;

/** Makes daemon threads that inherit neither the context loader nor the access-control context. */
public final class HostThreads {
    private HostThreads() {}

    public static Thread create(String prefix, Runnable task) {
        Thread thread = HostContext.call(() -> new Thread(task, Names.next(prefix)));
        thread.setDaemon(true);
        return thread;
    }

    /** The thread runs only server code. It does copy inheritable ThreadLocals. */
    public static void startIdle(String prefix) {
        create(prefix, HostThreads::parkForever).start();
    }

    static ThreadFactory factory(String prefix) {
        return task -> create(prefix, task);
    }

    public static void parkForever() {
        while (true) {
            LockSupport.park();
        }
    }
}
