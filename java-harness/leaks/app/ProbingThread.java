package app;

import host.Names;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** Never stops a thread that keeps looking for an optional class, so the agent nearly always holds one of its errors. */
public final class ProbingThread implements Runnable {
    private static final int SITES = 24;

    @Override
    public void run() {
        new Thread(new Probe(), Names.next("app-probe")).start();
    }

    private static final class Probe implements Runnable {
        @Override
        public void run() {
            for (int depth = 0; ; depth = (depth + 1) % SITES) {
                probe(depth);
                LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(1));
            }
        }

        /** Each depth is a site of its own, with its own share of captures. */
        private static void probe(int depth) {
            try {
                if (depth > 0) {
                    probe(depth - 1);
                } else {
                    Class.forName("optional.Feature");
                }
            } catch (ClassNotFoundException absent) {
                // It is optional.
            }
        }
    }
}
