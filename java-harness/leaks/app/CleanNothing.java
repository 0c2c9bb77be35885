package app;

/** Leaves nothing behind. */
public final class CleanNothing implements Runnable {
    @Override
    public void run() {}
}
