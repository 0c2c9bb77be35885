package app;

import host.SharedCleaner;
import host.Unchecked;

/** The server's Cleaner holds an application's action until it notices that the referent is gone. */
public final class CleanCleanerAction implements Runnable {
    @Override
    public void run() {
        Unchecked.run(() -> SharedCleaner.register(new Object(), new Close()));
    }

    private static final class Close implements Runnable {
        @Override
        public void run() {}
    }
}
