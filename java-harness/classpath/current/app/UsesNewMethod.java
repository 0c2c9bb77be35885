package app;

import java.util.concurrent.Callable;
import text.Text;

/** Needs version 2 of the text library. */
public final class UsesNewMethod implements Callable<Object> {
    @Override
    public Object call() {
        return Text.title("word");
    }
}
