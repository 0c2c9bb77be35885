package host;

import java.lang.reflect.Method;
import java.util.concurrent.atomic.AtomicReference;

/** Runs a static method on a new server thread, with no instance of its class involved. */
public final class StaticCall {
    private StaticCall() {}

    public static void start(String prefix, Method method) {
        // Emptied on use, so that no field of the thread leads to the method.
        AtomicReference<Method> handover = new AtomicReference<>(method);
        Unchecked.Action call = () -> handover.getAndSet(null).invoke(null);
        HostThreads.create(prefix, () -> Unchecked.run(call)).start();
    }
}
