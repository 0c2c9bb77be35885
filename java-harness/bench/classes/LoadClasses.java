package bench;

import com.sun.management.OperatingSystemMXBean;
import java.io.File;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/**
 * Loads and links classes in one loader. Takes {@code THREADS generated COUNT} or {@code THREADS
 * jars FOLDER}, and prints {@code loaded CLASSES WALL_NANOS CPU_NANOS}.
 */
public final class LoadClasses {
    private LoadClasses() {}

    public static void main(String[] args) throws Exception {
        int threads = Integer.parseInt(args[0]);
        Map<String, byte[]> files = args[1].equals("generated")
                ? ClassFiles.generate(Integer.parseInt(args[2]))
                : ClassFiles.inJars(new File(args[2]));
        MemoryLoader loader = new MemoryLoader(new HashMap<>(files));
        List<String> names = new ArrayList<>(files.keySet());
        List<Callable<Object>> shares = new ArrayList<>();
        for (long share = 0; share < threads; share++) {
            List<String> part =
                    names.subList((int) (names.size() * share / threads), (int) (names.size() * (share + 1) / threads));
            shares.add(Executors.callable(() -> part.forEach(name -> loadAndLink(loader, name))));
        }
        OperatingSystemMXBean system = ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class);
        ExecutorService pool = Executors.newFixedThreadPool(threads);
        System.gc();

        long cpuStart = system.getProcessCpuTime();
        long wallStart = System.nanoTime();
        List<Future<Object>> results = pool.invokeAll(shares);
        long wall = System.nanoTime() - wallStart;
        long cpu = system.getProcessCpuTime() - cpuStart;

        pool.shutdown();
        for (Future<Object> result : results) {
            result.get();
        }
        System.out.println("loaded " + loader.defined() + " " + wall + " " + cpu);
    }

    private static void loadAndLink(ClassLoader loader, String name) {
        try {
            // Reflection links a class without running its initialiser.
            Class.forName(name, false, loader).getDeclaredConstructors();
        } catch (ClassNotFoundException | LinkageError needsAnAbsentLibrary) {
            // Some of Tomcat's classes need Ant, or a later JDK. Only defined classes are counted.
        }
    }
}
