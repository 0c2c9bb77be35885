package cp;

import java.util.concurrent.Callable;

/** Creates the application's classes by name, so that a case can put them in any loader. */
final class Tasks {
    private Tasks() {}

    static Object instance(String name, ClassLoader loader) throws ReflectiveOperationException {
        return loader.loadClass(name).getConstructor().newInstance();
    }

    static Callable<?> named(String name, ClassLoader loader) throws ReflectiveOperationException {
        return (Callable<?>) instance(name, loader);
    }
}
