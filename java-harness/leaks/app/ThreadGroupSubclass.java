package app;

import host.Names;

/** Never destroys an empty thread group of its own class, which its parent lists. */
public final class ThreadGroupSubclass implements Runnable {
    @Override
    public void run() {
        new Jobs();
    }

    private static final class Jobs extends ThreadGroup {
        Jobs() {
            super(Names.next("app-job-group"));
        }
    }
}
