package host;

import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;

/** A loader that makes up empty classes, as fast as the JVM takes them. */
final class ClassFactory extends ClassLoader {
    private static final List<ClassFactory> KEPT = new ArrayList<>();
    private static final AtomicInteger SERIAL = new AtomicInteger();

    static {
        registerAsParallelCapable();
    }

    private ClassFactory(ClassLoader parent) {
        super(parent);
        KEPT.add(this);
    }

    /** Defines classes in one new loader, and initialises every second one. */
    static void define(ClassLoader parent, int threads, int count) throws InterruptedException {
        ClassFactory factory = new ClassFactory(parent);
        inThreads(threads, () -> {
            for (int index = 0; index < count / threads; index++) {
                factory.defineOne(index % 2 == 0);
            }
        });
    }

    /** Defines classes in two new loaders in turn. Those of the first are initialised a while later, among collections. */
    static void straggle(int count) throws ClassNotFoundException {
        ClassFactory used = new ClassFactory(null);
        ClassFactory unused = new ClassFactory(null);
        List<String> waiting = new ArrayList<>();
        Thread collector = new Thread(() -> {
            while (!Thread.interrupted()) {
                System.gc();
                LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(3));
            }
        });
        collector.start();
        for (int left = count - 1; left >= 0; left--) {
            waiting.add(used.defineOne(false));
            unused.defineOne(false);
            while (left % 100 == 0 && !waiting.isEmpty()) {
                Class.forName(waiting.remove(0), true, used);
            }
        }
        collector.interrupt();
    }

    /** Has two threads define the first class of each new loader at the same moment. */
    static void race(int loaders) throws InterruptedException {
        CyclicBarrier start = new CyclicBarrier(2);
        List<ClassFactory> factories = new ArrayList<>();
        while (factories.size() < loaders) {
            factories.add(new ClassFactory(null));
        }
        inThreads(2, () -> {
            for (ClassFactory factory : factories) {
                try {
                    start.await();
                } catch (InterruptedException | java.util.concurrent.BrokenBarrierException broken) {
                    throw new IllegalStateException(broken);
                }
                factory.defineOne(false);
            }
        });
    }

    private static void inThreads(int count, Runnable work) throws InterruptedException {
        List<Thread> threads = new ArrayList<>();
        while (threads.size() < count) {
            threads.add(new Thread(work));
        }
        threads.forEach(Thread::start);
        for (Thread thread : threads) {
            thread.join();
        }
    }

    private String defineOne(boolean initialise) {
        String name = "made.Up" + SERIAL.incrementAndGet();
        byte[] bytes = emptyClass(name);
        defineClass(name, bytes, 0, bytes.length);
        try {
            if (initialise) {
                Class.forName(name, true, this);
            }
        } catch (ClassNotFoundException impossible) {
            throw new IllegalStateException(impossible);
        }
        return name;
    }

    private static byte[] emptyClass(String name) {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (DataOutputStream out = new DataOutputStream(bytes)) {
            out.writeInt(0xCAFEBABE);
            out.writeInt(52);
            out.writeShort(5);
            int index = 1;
            for (String type : new String[] {name.replace('.', '/'), "java/lang/Object"}) {
                out.writeByte(1);
                out.writeUTF(type);
                out.writeByte(7);
                out.writeShort(index);
                index += 2;
            }
            // Public, this class, its superclass, and no interfaces, fields, methods or attributes.
            for (int value : new int[] {0x21, 2, 4, 0, 0, 0, 0}) {
                out.writeShort(value);
            }
        } catch (IOException impossible) {
            throw new UncheckedIOException(impossible);
        }
        return bytes.toByteArray();
    }
}
