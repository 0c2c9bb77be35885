package neighbour;

import java.io.File;
import java.io.IOException;
import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.lang.instrument.UnmodifiableClassException;
import java.security.ProtectionDomain;

/** Does what monitoring agents do: it hands back bytes for each class, and redefines those whose methods we wrap. */
public final class Retransformer implements ClassFileTransformer {
    /** With the option "wait", it holds up the JVM's start until a byte comes in. */
    public static void premain(String options, Instrumentation instrumentation)
            throws IOException, UnmodifiableClassException {
        if ("wait".equals(options)) {
            System.out.println("waiting");
            System.in.read();
        }
        instrumentation.addTransformer(new Retransformer(), true);
        instrumentation.retransformClasses(Throwable.class, ClassLoader.class, File.class);
    }

    @Override
    public byte[] transform(ClassLoader loader, String name, Class<?> known, ProtectionDomain domain, byte[] bytes) {
        return bytes.clone();
    }
}
