package app;

import host.Caches;
import host.Unchecked;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;

/** The server keeps a handle to a static method whose type names no application class. */
public final class CachedMethodHandle implements Runnable {
    @Override
    public void run() {
        MethodType type = MethodType.methodType(void.class);
        Unchecked.run(() -> Caches.OBJECTS.add(
                MethodHandles.lookup().findStatic(CachedMethodHandle.class, "callback", type)));
    }

    static void callback() {}
}
