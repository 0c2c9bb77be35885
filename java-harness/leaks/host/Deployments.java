package host;

import java.io.IOException;
import java.lang.ref.Reference;
import java.lang.ref.ReferenceQueue;
import java.lang.ref.WeakReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.TimeoutException;

/** Runs cases in throwaway loaders and counts the loaders that remain. */
final class Deployments {
    // A finalizer or a Cleaner action lets go in one round, and the loader dies in the next.
    private static final int ROUNDS = 3;
    private static final long ENQUEUE_WAIT_MILLIS = 50;

    private final URL appJar;
    private final ReferenceQueue<ClassLoader> collected = new ReferenceQueue<>();

    // Never call get() on these: under a concurrent collector that keeps the loader alive.
    private final Set<Reference<ClassLoader>> remaining = new HashSet<>();

    Deployments(URL appJar) {
        this.appJar = appJar;
    }

    void deploy(String name) throws IOException, ReflectiveOperationException {
        Thread thread = Thread.currentThread();
        ClassLoader previous = thread.getContextClassLoader();
        try (URLClassLoader loader =
                new URLClassLoader(new URL[] {appJar}, Deployments.class.getClassLoader())) {
            remaining.add(new WeakReference<>(loader, collected));
            thread.setContextClassLoader(loader);
            loader.loadClass("app." + name)
                    .asSubclass(Runnable.class)
                    .getConstructor()
                    .newInstance()
                    .run();
        } finally {
            thread.setContextClassLoader(previous);
        }
    }

    int count() {
        for (Reference<?> gone = collected.poll(); gone != null; gone = collected.poll()) {
            remaining.remove(gone);
        }
        return remaining.size();
    }

    int countAfterCollecting() throws InterruptedException, TimeoutException {
        Requests.awaitIdle();
        // No early exit: a weak reference is cleared while a finalizer still holds the loader.
        for (int round = 0; round < ROUNDS; round++) {
            System.gc();
            System.runFinalization();
            if (count() > 0) {
                remaining.remove(collected.remove(ENQUEUE_WAIT_MILLIS));
            }
        }
        return count();
    }
}
