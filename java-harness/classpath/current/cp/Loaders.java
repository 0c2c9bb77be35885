package cp;

import java.io.File;
import java.net.MalformedURLException;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.ArrayList;
import java.util.List;

/** Makes children of the system loader, and keeps them from being collected. */
final class Loaders {
    private static final List<ClassLoader> KEPT = new ArrayList<>();

    private Loaders() {}

    static URLClassLoader parentFirst(String classPath) throws MalformedURLException {
        return keep(new URLClassLoader(urls(classPath)));
    }

    static URLClassLoader childFirst(String classPath) throws MalformedURLException {
        return keep(new ChildFirstLoader(urls(classPath)));
    }

    private static URLClassLoader keep(URLClassLoader loader) {
        KEPT.add(loader);
        return loader;
    }

    private static URL[] urls(String classPath) throws MalformedURLException {
        List<URL> urls = new ArrayList<>();
        for (String entry : classPath.split(File.pathSeparator)) {
            urls.add(new File(entry).toURI().toURL());
        }
        return urls.toArray(new URL[0]);
    }
}
