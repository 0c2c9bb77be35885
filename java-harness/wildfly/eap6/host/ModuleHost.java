package host;

import java.io.BufferedReader;
import java.io.File;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import org.jboss.modules.DependencySpec;
import org.jboss.modules.Module;
import org.jboss.modules.ModuleIdentifier;
import org.jboss.modules.filter.PathFilters;

/**
 * Deploys till as JBoss EAP 6 would. Its argument is the jar of the server module com.acme.text. It reads commands, one
 * to a line with tabs between the words, and answers each with one line.
 */
public final class ModuleHost {
    private static final ModuleIdentifier TEXT = ModuleIdentifier.create("com.acme.text");
    private static final ModuleIdentifier TILL = ModuleIdentifier.create("deployment.till.war");
    private static final Modules SERVER = new Modules();
    private static final Modules DEPLOYMENTS = new Modules();
    private static Module till;

    private ModuleHost() {}

    public static void main(String[] arguments) throws Exception {
        SERVER.add(TEXT, arguments, DependencySpec.createLocalDependencySpec());
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        PrintStream out = new PrintStream(System.out, true, "UTF-8");
        out.println("ready");
        for (String line = in.readLine(); line != null; line = in.readLine()) {
            out.println(execute(line.split("\t", -1)));
        }
    }

    private static Object execute(String[] words) throws Exception {
        switch (words[0]) {
            case "deploy": // JARS ORDER, such as "text,local"
                till = DEPLOYMENTS.add(TILL, words[1].split(File.pathSeparator), dependencies(words[2].split(",")));
                return "ok";
            case "undeploy":
                DEPLOYMENTS.remove(till);
                till = null;
                return "ok";
            case "call": // ACTION ARGUMENT
                return till == null ? "not deployed" : call(words[1], words[2]);
            case "gc":
                System.gc();
                return "ok";
            default:
                return "no such command";
        }
    }

    private static DependencySpec[] dependencies(String[] order) {
        DependencySpec[] dependencies = new DependencySpec[order.length];
        for (int i = 0; i < order.length; i++) {
            dependencies[i] = order[i].equals("local")
                    ? DependencySpec.createLocalDependencySpec()
                    : DependencySpec.createModuleDependencySpec(PathFilters.rejectAll(), SERVER, TEXT, false);
        }
        return dependencies;
    }

    private static Object call(String action, String argument) throws ReflectiveOperationException {
        Thread thread = Thread.currentThread();
        ClassLoader before = thread.getContextClassLoader();
        thread.setContextClassLoader(till.getClassLoader());
        try {
            Class<?> application = Class.forName("com.acme.Till", true, till.getClassLoader());
            return application.getMethod("run", String.class, String.class).invoke(null, action, argument);
        } finally {
            thread.setContextClassLoader(before);
        }
    }
}
