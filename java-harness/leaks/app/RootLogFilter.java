package app;

import java.util.logging.Logger;

/** The JDK's own shutdown hook reaches the filter too, and is not to blame. */
public final class RootLogFilter implements Runnable {
    @Override
    public void run() {
        Logger.getLogger("").setFilter(record -> true);
    }
}
