package faults;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/** Passes through the agent's callbacks and hooks while the JVM is in trouble. Each answers with its classes so far. */
public final class Trouble {
    private static final Maker KEPT = new Maker();
    private static final int STEPS = 5;
    /** Passes that must work on the way back from an overflow. */
    private static final int CLEAN_PASSES = 50;

    private static String notALibrary;
    private static int cleanPasses;
    private static Object[] ballast;

    private Trouble() {}

    /** Call this first: a class of the JDK whose initialiser fails stays broken. */
    public static int warmUp(String file) {
        notALibrary = file;
        pass();
        return KEPT.defined();
    }

    public static int define(String count) {
        for (int left = Integer.parseInt(count); left > 0; left--) {
            KEPT.defineOne();
        }
        return KEPT.defined();
    }

    public static int overflowStack(String unused) {
        cleanPasses = 0;
        descend();
        return KEPT.defined();
    }

    public static int exhaustHeap(String unused) {
        for (int size = 1 << 16; size > 0; size /= 16) {
            try {
                while (true) {
                    ballast = new Object[] {ballast, new byte[size]};
                }
            } catch (OutOfMemoryError full) {
                pass();
            }
        }
        ballast = null;
        return KEPT.defined();
    }

    public static int exhaustMetaspace(String unused) {
        fillMetaspace();
        System.gc();
        return KEPT.defined();
    }

    public static int onVirtualThreads(String count) throws Exception {
        Object made = Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        List<Callable<Boolean>> tasks = new ArrayList<>();
        while (tasks.size() < Integer.parseInt(count)) {
            tasks.add(() -> {
                boolean isClean = pass();
                // It may go on with another carrier.
                Thread.yield();
                return isClean && pass();
            });
        }
        for (Future<Boolean> outcome : ((ExecutorService) made).invokeAll(tasks)) {
            if (!outcome.get()) {
                throw new IllegalStateException("a virtual thread ran out of room");
            }
        }
        return KEPT.defined();
    }

    /** Each frame on the way back tries again, so the stack ends at many places within the hooks. */
    private static void descend() {
        try {
            descend();
        } catch (StackOverflowError bottom) {
            cleanPasses = 0;
        }
        if (cleanPasses < CLEAN_PASSES && pass()) {
            cleanPasses++;
        }
    }

    private static void fillMetaspace() {
        Maker filler = new Doomed();
        try {
            while (true) {
                filler.defineOne();
            }
        } catch (OutOfMemoryError full) {
            for (int round = 0; round < 3; round++) {
                pass();
            }
        }
        // It must live until here.
        filler.hashCode();
    }

    /** Returns whether the JVM had room for all of it. Any error other than those sought ends the program's command. */
    private static boolean pass() {
        boolean isClean = true;
        for (int step = 0; step < STEPS; step++) {
            try {
                take(step);
            } catch (ClassNotFoundException | ClassCastException | UnsatisfiedLinkError sought) {
                continue;
            } catch (StackOverflowError | OutOfMemoryError noRoom) {
                isClean = false;
            }
        }
        return isClean;
    }

    private static void take(int step) throws ClassNotFoundException {
        switch (step) {
            case 0:
                KEPT.defineOne();
                break;
            case 1:
                new Doomed().defineOne();
                break;
            case 2:
                Class.forName("faults.Absent", false, KEPT);
                break;
            case 3:
                Integer.class.cast(notALibrary);
                break;
            default:
                System.load(notALibrary);
        }
    }
}
