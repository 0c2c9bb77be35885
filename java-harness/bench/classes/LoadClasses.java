package bench;

import java.io.BufferedReader;
import java.io.File;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/**
 * Takes {@code THREADS generated COUNT}, {@code THREADS jars FOLDER}, or {@code THREADS sound FOLDER} for only those classes of the
 * jars that raise no error. For each number on its input, it loads and links the classes in that many new loaders, which it
 * keeps, and prints {@code CLASSES WALL_NANOS}.
 */
public final class LoadClasses {
    private static final List<MemoryLoader> KEPT = new ArrayList<>();

    private LoadClasses() {}

    public static void main(String[] args) throws Exception {
        int threads = Integer.parseInt(args[0]);
        Map<String, byte[]> sorted = args[1].equals("generated")
                ? ClassFiles.generate(Integer.parseInt(args[2]))
                : ClassFiles.inJars(new File(args[2]));
        Map<String, byte[]> files = new HashMap<>(sorted);
        List<String> names = new ArrayList<>(sorted.keySet());
        if (args[1].equals("sound")) {
            MemoryLoader trial = new MemoryLoader(files);
            names.removeIf(name -> !loadAndLink(trial, name));
        }
        ExecutorService pool = Executors.newFixedThreadPool(threads);
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        System.out.println("ready");
        for (String line = in.readLine(); line != null; line = in.readLine()) {
            long classes = 0;
            long start = System.nanoTime();
            for (int left = Integer.parseInt(line); left > 0; left--) {
                classes += loadAll(new MemoryLoader(files), names, pool, threads);
            }
            long wall = System.nanoTime() - start;
            System.out.println(classes + " " + wall);
        }
        pool.shutdown();
    }

    private static int loadAll(MemoryLoader loader, List<String> names, ExecutorService pool, int threads) throws Exception {
        KEPT.add(loader);
        // Loaders that start with one class would be generations that pile up, and set off a search.
        loadAndLink(loader, names.get(KEPT.size() % names.size()));
        List<Callable<Object>> shares = new ArrayList<>();
        for (long share = 0; share < threads; share++) {
            List<String> part =
                    names.subList((int) (names.size() * share / threads), (int) (names.size() * (share + 1) / threads));
            shares.add(Executors.callable(() -> part.forEach(name -> loadAndLink(loader, name))));
        }
        for (Future<Object> result : pool.invokeAll(shares)) {
            result.get();
        }
        return loader.defined();
    }

    private static boolean loadAndLink(ClassLoader loader, String name) {
        try {
            // Reflection links a class without running its initialiser.
            Class.forName(name, false, loader).getDeclaredConstructors();
            return true;
        } catch (ClassNotFoundException | LinkageError needsAnAbsentLibrary) {
            // Some of Tomcat's classes need Ant, or a later JDK. Only defined classes are counted.
            return false;
        }
    }
}
