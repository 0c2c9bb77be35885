package app;

/** Leaves its uncaught-exception handler as the JVM's default. */
public final class DefaultExceptionHandler implements Runnable {
    @Override
    public void run() {
        Thread.setDefaultUncaughtExceptionHandler(new CrashReporter());
    }

    private static final class CrashReporter implements Thread.UncaughtExceptionHandler {
        @Override
        public void uncaughtException(Thread thread, Throwable failure) {
            failure.printStackTrace();
        }
    }
}
