package host;

import java.net.URL;
import java.net.URLClassLoader;

/** Prefers its own classes, as a web application's loader does. */
final class ChildFirstLoader extends URLClassLoader {
    ChildFirstLoader(URL[] urls, ClassLoader parent) {
        super(urls, parent);
    }

    @Override
    protected synchronized Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
        Class<?> known = findLoadedClass(name);
        if (known != null) {
            return known;
        }
        return findResource(name.replace('.', '/') + ".class") != null ? findClass(name) : super.loadClass(name, resolve);
    }
}
