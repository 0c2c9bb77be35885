import java.io.File;
import java.lang.reflect.InvocationTargetException;
import java.net.URL;
import java.net.URLClassLoader;

/**
 * A leak and a library conflict, with one given name for the thread, the loaders and a class.
 * Usage: java OddNames.java NAME PLUGIN_JAR JAR_WITH_THAT_CLASS LIBRARY
 */
public final class OddNames {
    private static final ThreadLocal<Object> HELD = new ThreadLocal<>();

    public static void main(String[] arguments) throws Exception {
        Thread.currentThread().setName(arguments[0]);
        deploy(arguments).close();
        URLClassLoader successor = deploy(arguments);
        System.out.println("ready");
        System.in.read();
        successor.close();
    }

    private static URLClassLoader deploy(String[] arguments) throws Exception {
        URL[] jars = {new File(arguments[1]).toURI().toURL(), new File(arguments[2]).toURI().toURL()};
        URLClassLoader loader = new URLClassLoader(arguments[0], jars, ClassLoader.getSystemClassLoader());
        Class<?> odd = loader.loadClass(arguments[0].replace('/', '.'));
        try {
            loader.loadClass("plugin.Plugin").getMethod("load", String.class).invoke(null, arguments[3]);
            HELD.set(odd);
        } catch (InvocationTargetException refused) {
            System.err.println(refused.getCause());
        }
        return loader;
    }
}
