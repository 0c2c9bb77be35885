package app;

import java.util.concurrent.Callable;

/** Looks up the application's own class as frameworks do. */
public final class AsksContextLoader implements Callable<Object> {
    @Override
    public Object call() throws ClassNotFoundException {
        return Class.forName("model.Order", true, Thread.currentThread().getContextClassLoader());
    }
}
