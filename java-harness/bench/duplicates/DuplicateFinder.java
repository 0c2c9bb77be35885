package bench;

import io.github.classgraph.ClassGraph;
import io.github.classgraph.ResourceList;
import io.github.classgraph.ScanResult;
import java.util.List;
import java.util.Map;

/**
 * Finds the class files that a class path has more than once, with ClassGraph. Takes {@code
 * CLASS_PATH [list]}, and prints {@code duplicates COUNT MILLIS}, after their paths if asked to list.
 */
public final class DuplicateFinder {
    private DuplicateFinder() {}

    public static void main(String[] args) {
        long start = System.nanoTime();
        // Without enableClassInfo it reads only the jars' directories, and parses no class.
        ClassGraph graph = new ClassGraph()
                .overrideClasspath(args[0])
                .disableModuleScanning()
                .disableNestedJarScanning();
        try (ScanResult scan = graph.scan()) {
            List<Map.Entry<String, ResourceList>> duplicates =
                    scan.getAllResources().classFilesOnly().findDuplicatePaths();
            long millis = (System.nanoTime() - start) / 1_000_000;
            if (args.length > 1 && args[1].equals("list")) {
                duplicates.forEach(duplicate -> System.out.println(duplicate.getKey()));
            }
            System.out.println("duplicates " + duplicates.size() + " " + millis);
        }
    }
}
