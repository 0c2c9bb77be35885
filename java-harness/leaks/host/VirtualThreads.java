package host;

import java.lang.reflect.Method;
import java.util.concurrent.ThreadFactory;

/** Starts virtual threads, by reflection because Java 8 has none. */
public final class VirtualThreads {
    private VirtualThreads() {}

    /** Returns once the thread has parked, when its stack lies on the heap. */
    public static void startAndAwaitPark(String prefix, Runnable task) {
        Unchecked.run(() -> {
            ThreadFactory factory = factory();
            Thread thread = HostContext.call(() -> factory.newThread(task));
            thread.setName(Names.next(prefix));
            thread.start();
            while (thread.isAlive() && thread.getState() != Thread.State.WAITING) {
                Thread.sleep(1);
            }
        });
    }

    private static ThreadFactory factory() throws ReflectiveOperationException {
        Method ofVirtual;
        try {
            ofVirtual = Thread.class.getMethod("ofVirtual");
        } catch (NoSuchMethodException e) {
            throw new Unsupported("virtual threads need JDK 21");
        }
        Method factory = Class.forName("java.lang.Thread$Builder").getMethod("factory");
        return (ThreadFactory) factory.invoke(ofVirtual.invoke(null));
    }
}
