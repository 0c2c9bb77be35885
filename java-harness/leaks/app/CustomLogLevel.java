package app;

import host.Names;
import java.util.logging.Level;

/** Creates a logging level of its own class, which the JDK records. */
public final class CustomLogLevel implements Runnable {
    @Override
    public void run() {
        new Audit();
    }

    private static final class Audit extends Level {
        private static final long serialVersionUID = 1L;

        Audit() {
            super(Names.next("APP_AUDIT"), 850);
        }
    }
}
