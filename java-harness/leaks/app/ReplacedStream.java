package app;

import java.io.PrintStream;

/** Never restores System.err. */
public final class ReplacedStream implements Runnable {
    @Override
    public void run() {
        System.setErr(new Capture(System.err));
    }

    private static final class Capture extends PrintStream {
        Capture(PrintStream original) {
            super(original, true);
        }
    }
}
