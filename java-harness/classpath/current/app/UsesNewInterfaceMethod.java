package app;

import format.Formatter;
import java.util.concurrent.Callable;
import plain.PlainFormatter;

/** Needs a formatter that implements version 2 of the interface. */
public final class UsesNewInterfaceMethod implements Callable<Object> {
    @Override
    public Object call() {
        Formatter formatter = new PlainFormatter();
        return formatter.describe();
    }
}
