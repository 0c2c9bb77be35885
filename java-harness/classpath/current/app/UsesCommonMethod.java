package app;

import java.util.concurrent.Callable;
import text.Text;

/** Works with every version of the text library. */
public final class UsesCommonMethod implements Callable<Object> {
    @Override
    public Object call() {
        return Text.upper("word");
    }
}
