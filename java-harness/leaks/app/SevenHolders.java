package app;

/** Seven independent holders, each enough to leak the loader. */
public final class SevenHolders implements Runnable {
    @Override
    public void run() {
        new ThreadLocalValue().run();
        new OwnThreadSubclass().run();
        new ShutdownHook().run();
        new JdbcDriver().run();
        new RegisteredMBean().run();
        new ClassKeyedCache().run();
        new HostListener().run();
    }
}
