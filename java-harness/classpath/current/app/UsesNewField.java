package app;

import java.util.concurrent.Callable;
import text.Limits;

/** Needs version 2 of the text library. */
public final class UsesNewField implements Callable<Object> {
    @Override
    public Object call() {
        return Limits.maxLines;
    }
}
