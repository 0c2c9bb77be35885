package bench;

import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;

/** Defines the given class files, and counts them. */
final class MemoryLoader extends ClassLoader {
    static {
        registerAsParallelCapable();
    }

    private final Map<String, byte[]> files;
    private final AtomicInteger defined = new AtomicInteger();

    MemoryLoader(Map<String, byte[]> files) {
        this.files = files;
    }

    int defined() {
        return defined.get();
    }

    /** Own classes first, as in a web application: asking the parent costs more than a tiny class. */
    @Override
    protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
        byte[] file = files.get(name);
        if (file == null) {
            return super.loadClass(name, resolve);
        }
        synchronized (getClassLoadingLock(name)) {
            Class<?> type = findLoadedClass(name);
            if (type == null) {
                type = defineClass(name, file, 0, file.length);
                defined.incrementAndGet();
            }
            return type;
        }
    }
}
