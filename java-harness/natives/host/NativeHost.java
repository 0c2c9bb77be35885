package host;

import java.io.BufferedReader;
import java.io.File;
import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.lang.management.ManagementFactory;
import java.lang.ref.PhantomReference;
import java.lang.ref.Reference;
import java.lang.ref.ReferenceQueue;
import java.lang.reflect.InvocationTargetException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;

/** A plug-in host. It reads commands, one to a line with tabs between the words, and answers each with one line. */
public final class NativeHost {
    private static final Map<String, URLClassLoader> LOADERS = new HashMap<>();
    private static final ReferenceQueue<ClassLoader> COLLECTED = new ReferenceQueue<>();
    private static final Set<Reference<?>> DROPPED = new HashSet<>();
    private static String[] onLoadCommand;

    private NativeHost() {}

    public static void main(String[] arguments) throws Exception {
        // System.in asks a pipe how much it holds, which Wine cannot tell.
        BufferedReader in = new BufferedReader(new InputStreamReader(new FileInputStream(FileDescriptor.in), StandardCharsets.UTF_8));
        PrintStream out = new PrintStream(System.out, true, "UTF-8");
        out.println("ready");
        for (String line = in.readLine(); line != null; line = in.readLine()) {
            out.println(answer(line.split("\t")));
        }
    }

    /** The test library's JNI_OnLoad calls this. */
    public static void onLoad() {
        String[] command = onLoadCommand;
        onLoadCommand = null;
        if (command != null) {
            answer(command);
        }
    }

    private static String answer(String[] words) {
        try {
            Object result = execute(words);
            return result == null ? "ok" : result.toString();
        } catch (InvocationTargetException thrown) {
            return thrown.getCause().toString();
        } catch (Exception | LinkageError thrown) {
            return thrown.toString();
        }
    }

    private static Object execute(String[] words) throws Exception {
        switch (words[0]) {
            case "open": // NAME JARS [PARENT]
                ClassLoader parent = words.length > 3 ? LOADERS.get(words[3]) : NativeHost.class.getClassLoader();
                LOADERS.put(words[1], new URLClassLoader(urls(words[2]), parent));
                return null;
            case "open-child-first": // NAME JARS PARENT
                LOADERS.put(words[1], new ChildFirstLoader(urls(words[2]), LOADERS.get(words[3])));
                return null;
            case "together": // THREADS JARS LIBRARY
                return Crowd.load(Integer.parseInt(words[1]), urls(words[2]), words[3]);
            case "collections":
                return ManagementFactory.getGarbageCollectorMXBeans().stream().mapToLong(collector -> collector.getCollectionCount()).sum();
            case "forget":
                LOADERS.remove(words[1]);
                return null;
            case "call": // NAME CLASS METHOD ARGUMENT
                return LOADERS.get(words[1]).loadClass(words[2]).getMethod(words[3], String.class).invoke(null, words[4]);
            case "close":
                LOADERS.get(words[1]).close();
                return null;
            case "close-at-exit":
                Runtime.getRuntime().addShutdownHook(new Thread(() -> answer(new String[] {"close", words[1]})));
                return null;
            case "drop":
                DROPPED.add(new PhantomReference<>(LOADERS.remove(words[1]), COLLECTED));
                return null;
            case "collect":
                return collect();
            case "on-load": // COMMAND...
                onLoadCommand = java.util.Arrays.copyOfRange(words, 1, words.length);
                return null;
            case "load":
                System.load(words[1]);
                return null;
            case "classes": // NAME THREADS COUNT
                ClassFactory.define(LOADERS.get(words[1]), Integer.parseInt(words[2]), Integer.parseInt(words[3]));
                return null;
            case "straggle": // COUNT
                ClassFactory.straggle(Integer.parseInt(words[1]));
                return null;
            case "race": // LOADERS
                ClassFactory.race(Integer.parseInt(words[1]));
                return null;
            case "threads":
                return Thread.getAllStackTraces().keySet().stream().map(Thread::getName).sorted().collect(java.util.stream.Collectors.toList());
            case "halt":
                Runtime.getRuntime().halt(Integer.parseInt(words[1]));
                return null;
            default:
                throw new IllegalArgumentException(words[0]);
        }
    }

    private static URL[] urls(String jars) throws IOException {
        String[] paths = jars.split(File.pathSeparator);
        URL[] urls = new URL[paths.length];
        for (int i = 0; i < paths.length; i++) {
            urls[i] = new File(paths[i]).toURI().toURL();
        }
        return urls;
    }

    /** Collects until every dropped loader is gone, or gives up. */
    private static String collect() throws InterruptedException {
        for (int round = 0; round < 30 && !DROPPED.isEmpty(); round++) {
            System.gc();
            for (Reference<?> gone = COLLECTED.remove(100); gone != null; gone = COLLECTED.poll()) {
                DROPPED.remove(gone);
                // On JDK 8, a phantom reference keeps its object until it is cleared.
                gone.clear();
            }
        }
        System.gc();
        return "alive " + DROPPED.size();
    }
}
