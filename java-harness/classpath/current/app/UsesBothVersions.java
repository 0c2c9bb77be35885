package app;

import java.lang.reflect.InvocationTargetException;
import java.util.concurrent.Callable;
import text.Text;

/** Needs a method of each version of the text library, so it fails whichever comes first. */
public final class UsesBothVersions implements Callable<Object> {
    @Override
    public Object call() throws ReflectiveOperationException {
        // By name, because the report library is compiled later, against the old version.
        try {
            return Text.title("word") + Class.forName("report.Report").getMethod("heading").invoke(null);
        } catch (InvocationTargetException wrapper) {
            throw (LinkageError) wrapper.getCause();
        }
    }
}
