package app;

import host.Names;

/** Never removes its shutdown hook. */
public final class ShutdownHook implements Runnable {
    @Override
    public void run() {
        Runtime.getRuntime().addShutdownHook(new Hook());
    }

    private static final class Hook extends Thread {
        Hook() {
            super(Names.next("app-shutdown-hook"));
        }
    }
}
