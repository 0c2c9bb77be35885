package app;

import java.util.logging.Handler;
import java.util.logging.LogRecord;
import java.util.logging.Logger;

/** Never removes its handler from the root logger. */
public final class RootLogHandler implements Runnable {
    @Override
    public void run() {
        Logger.getLogger("").addHandler(new AuditHandler());
    }

    private static final class AuditHandler extends Handler {
        @Override
        public void publish(LogRecord record) {}

        @Override
        public void flush() {}

        @Override
        public void close() {}
    }
}
