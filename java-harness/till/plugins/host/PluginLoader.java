package host;

import java.io.DataInputStream;
import java.io.File;
import java.io.IOException;
import java.security.CodeSigner;
import java.security.CodeSource;
import java.security.SecureClassLoader;
import java.util.Collections;
import java.util.List;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;

/** A home-made loader, of which no table knows. */
final class PluginLoader extends SecureClassLoader {
    enum State { ENABLED, DISABLED }

    static final class Plugin {
        final String id = "till";
        volatile State state = State.ENABLED;
    }

    final Plugin plugin = new Plugin();
    private final List<File> jars;

    PluginLoader(File jar) {
        jars = Collections.unmodifiableList(Collections.singletonList(jar));
    }

    @Override
    protected Class<?> findClass(String name) throws ClassNotFoundException {
        try (JarFile jar = new JarFile(jars.get(0))) {
            JarEntry entry = jar.getJarEntry(name.replace('.', '/') + ".class");
            if (entry == null) {
                throw new ClassNotFoundException(name);
            }
            byte[] bytes = new byte[(int) entry.getSize()];
            new DataInputStream(jar.getInputStream(entry)).readFully(bytes);
            return defineClass(name, bytes, 0, bytes.length, new CodeSource(jars.get(0).toURI().toURL(), (CodeSigner[]) null));
        } catch (IOException unreadable) {
            throw new ClassNotFoundException(name, unreadable);
        }
    }
}
