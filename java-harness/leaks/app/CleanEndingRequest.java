package app;

import host.Requests;

/** A server thread holds an application object for 700 ms more, then lets go. */
public final class CleanEndingRequest implements Runnable {
    @Override
    public void run() {
        Requests.finishAfter(700, new Completion());
    }

    private static final class Completion implements Runnable {
        @Override
        public void run() {}
    }
}
