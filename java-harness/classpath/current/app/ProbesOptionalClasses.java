package app;

import java.util.concurrent.Callable;

/** Looks for integrations that are not installed, in both usual ways. */
public final class ProbesOptionalClasses implements Callable<Object> {
    @Override
    public Object call() {
        int absent = 0;
        for (String name : new String[] {"optional.json.Parser", "optional.xml.Parser", "optional.metrics.Registry"}) {
            try {
                Class.forName(name);
            } catch (ClassNotFoundException expected) {
                absent++;
            }
            try {
                Thread.currentThread().getContextClassLoader().loadClass(name);
            } catch (ClassNotFoundException expected) {
                absent++;
            }
        }
        return absent;
    }
}
