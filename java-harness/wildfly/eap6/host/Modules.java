package host;

import java.io.File;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.jar.JarFile;
import org.jboss.modules.DependencySpec;
import org.jboss.modules.Module;
import org.jboss.modules.ModuleIdentifier;
import org.jboss.modules.ModuleLoadException;
import org.jboss.modules.ModuleLoader;
import org.jboss.modules.ModuleSpec;
import org.jboss.modules.ResourceLoaderSpec;
import org.jboss.modules.ResourceLoaders;

/** Modules that come and go while the JVM runs, as those of JBoss EAP's ServiceModuleLoader do. */
final class Modules extends ModuleLoader {
    private final Map<ModuleIdentifier, ModuleSpec> specs = new HashMap<>();

    /** The module looks through its dependencies in the order given. */
    Module add(ModuleIdentifier name, String[] jars, DependencySpec... order) throws IOException, ModuleLoadException {
        ModuleSpec.Builder spec = ModuleSpec.build(name);
        for (String jar : jars) {
            spec.addResourceRoot(ResourceLoaderSpec.createResourceLoaderSpec(
                    ResourceLoaders.createJarResourceLoader(new File(jar).getName(), new JarFile(jar))));
        }
        for (DependencySpec dependency : order) {
            spec.addDependency(dependency);
        }
        specs.put(name, spec.create());
        return loadModule(name);
    }

    void remove(Module module) {
        specs.remove(module.getIdentifier());
        unloadModuleLocal(module);
    }

    @Override
    protected ModuleSpec findModule(ModuleIdentifier name) {
        return specs.get(name);
    }

    @Override
    public String toString() {
        return "Harness Module Loader";
    }
}
