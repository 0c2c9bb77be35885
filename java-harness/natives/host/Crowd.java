package host;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.FutureTask;

/** New loaders that all load one library at the same moment, and are then dropped. */
final class Crowd {
    private Crowd() {}

    /** Returns the distinct outcomes. */
    static Set<String> load(int threads, URL[] urls, String library) throws Exception {
        CyclicBarrier start = new CyclicBarrier(threads);
        List<FutureTask<String>> loads = new ArrayList<>();
        for (int i = 0; i < threads; i++) {
            Method load = new URLClassLoader(urls).loadClass("plugin.Plugin").getMethod("load", String.class);
            loads.add(new FutureTask<>(() -> {
                start.await();
                try {
                    return load.invoke(null, library).toString();
                } catch (InvocationTargetException thrown) {
                    return thrown.getCause().toString();
                }
            }));
            new Thread(loads.get(i)).start();
        }
        Set<String> outcomes = new TreeSet<>();
        for (FutureTask<String> load : loads) {
            outcomes.add(load.get());
        }
        return outcomes;
    }
}
