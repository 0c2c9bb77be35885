package host;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.net.URL;
import java.net.URLClassLoader;

/** Makes objects whose only tie to an application is the loader passed in. */
public final class Plugins {
    private Plugins() {}

    public static ClassLoader childOf(ClassLoader parent) {
        return HostContext.call(() -> new URLClassLoader(new URL[0], parent));
    }

    public static Object proxyIn(ClassLoader loader) {
        InvocationHandler ignore = (proxy, method, args) -> null;
        return Proxy.newProxyInstance(loader, new Class<?>[] {Runnable.class}, ignore);
    }
}
