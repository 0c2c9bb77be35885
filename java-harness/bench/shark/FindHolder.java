package bench;

import java.io.File;
import java.io.IOException;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import shark.ApplicationLeak;
import shark.CloseableHeapGraph;
import shark.HeapAnalysis;
import shark.HeapAnalysisFailure;
import shark.HeapAnalysisSuccess;
import shark.HeapAnalyzer;
import shark.HeapField;
import shark.HeapGraph;
import shark.HeapObject;
import shark.HprofHeapGraph;
import shark.HprofIndex;
import shark.IgnoredReferenceMatcher;
import shark.LeakTrace;
import shark.LeakTraceReference;
import shark.MetadataExtractor;
import shark.ObjectInspectors;
import shark.ReferenceMatcher;
import shark.ReferencePattern;

/**
 * Has shark find what holds a closed URLClassLoader in a heap dump. Prints one {@code path} line
 * for each path, or one {@code failed} line.
 */
public final class FindHolder {
    private static final boolean COMPUTE_RETAINED_SIZE = false;
    private static final List<ReferenceMatcher> IGNORE_WEAK_REFERENCES = Collections.singletonList(
            new IgnoredReferenceMatcher(
                    new ReferencePattern.InstanceFieldPattern("java.lang.ref.Reference", "referent")));

    private FindHolder() {}

    public static void main(String[] args) {
        try {
            print(analyse(new File(args[0])));
        } catch (IOException | RuntimeException | OutOfMemoryError unreadable) {
            System.out.println("failed " + unreadable);
        }
    }

    private static HeapAnalysis analyse(File dump) throws IOException {
        try (CloseableHeapGraph graph =
                HprofHeapGraph.Companion.openHeapGraph(dump, null, HprofIndex.Companion.defaultIndexedGcRootTags())) {
            return new HeapAnalyzer(step -> {}).analyze(
                    dump,
                    graph,
                    FindHolder::objectsOfClosedLoaders,
                    IGNORE_WEAK_REFERENCES,
                    COMPUTE_RETAINED_SIZE,
                    Collections.singletonList(ObjectInspectors.THREAD),
                    MetadataExtractor.Companion.getNO_OP());
        }
    }

    private static void print(HeapAnalysis analysis) {
        if (analysis instanceof HeapAnalysisFailure) {
            System.out.println("failed " + ((HeapAnalysisFailure) analysis).getException().getCause());
            return;
        }
        for (ApplicationLeak leak : ((HeapAnalysisSuccess) analysis).getApplicationLeaks()) {
            leak.getLeakTraces().forEach(trace -> System.out.println("path " + describe(trace)));
        }
    }

    /**
     * Shark follows no reference from an object to its class, so it would call the loader itself
     * unreachable. It is asked for the instances of the loader's classes instead, and stops there.
     */
    private static Set<Long> objectsOfClosedLoaders(HeapGraph graph) {
        Set<Long> classes = new HashSet<>();
        graph.getClasses().iterator().forEachRemaining(type -> {
            if (isClosedLoader(graph.findObjectByIdOrNull(type.readRecord().getClassLoaderId()))) {
                classes.add(type.getObjectId());
            }
        });
        // Unboxed, because this test runs for every instance in the dump.
        long[] classIds = classes.stream().mapToLong(Long::longValue).toArray();
        Set<Long> objects = new HashSet<>();
        graph.getInstances().iterator().forEachRemaining(instance -> {
            for (long classId : classIds) {
                if (instance.getInstanceClassId() == classId) {
                    objects.add(instance.getObjectId());
                }
            }
        });
        return objects;
    }

    private static boolean isClosedLoader(HeapObject loader) {
        HeapField field = loader == null ? null : loader.getAsInstance().get("java.net.URLClassLoader", "ucp");
        if (field == null) {
            return false;
        }
        HeapObject.HeapInstance classPath = field.getValueAsInstance();
        return classPath.get(classPath.getInstanceClassName(), "closed").getValue().getAsBoolean();
    }

    private static String describe(LeakTrace trace) {
        StringBuilder text = new StringBuilder();
        for (LeakTraceReference step : trace.getReferencePath()) {
            text.append(step.getOwningClassSimpleName()).append('.').append(step.getReferenceName());
            step.getOriginObject().getLabels().forEach(label -> text.append(" (").append(label).append(')'));
            text.append(" -> ");
        }
        return text.append(trace.getLeakingObject().getClassName()).toString();
    }
}
