package app;

import format.Formatter;
import java.util.ServiceLoader;
import java.util.concurrent.Callable;

/** Asks for a provider of the application's copy of an interface. */
public final class LoadsService implements Callable<Object> {
    @Override
    public Object call() {
        return ServiceLoader.load(Formatter.class, getClass().getClassLoader()).iterator().next();
    }
}
