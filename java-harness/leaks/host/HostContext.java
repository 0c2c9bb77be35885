package host;

import java.security.AccessController;
import java.security.PrivilegedAction;
import java.util.function.Supplier;

/** Runs code as the server's own, so that what it creates captures nothing of the deployment. */
public final class HostContext {
    private HostContext() {}

    public static <T> T call(Supplier<T> action) {
        Thread thread = Thread.currentThread();
        ClassLoader previous = thread.getContextClassLoader();
        thread.setContextClassLoader(HostContext.class.getClassLoader());
        try {
            // Cuts the caller's protection domain out of any captured access-control context.
            return AccessController.doPrivileged((PrivilegedAction<T>) action::get);
        } finally {
            thread.setContextClassLoader(previous);
        }
    }
}
