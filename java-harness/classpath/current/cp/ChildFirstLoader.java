package cp;

import java.net.URL;
import java.net.URLClassLoader;

/** Prefers its own classes, as a web application's loader does. */
final class ChildFirstLoader extends URLClassLoader {
    ChildFirstLoader(URL[] urls) {
        super(urls);
    }

    @Override
    protected synchronized Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
        Class<?> known = findLoadedClass(name);
        if (known != null) {
            return known;
        }
        try {
            return findClass(name);
        } catch (ClassNotFoundException notOwn) {
            return super.loadClass(name, resolve);
        }
    }
}
