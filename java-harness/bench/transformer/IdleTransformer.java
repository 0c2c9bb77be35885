package bench;

import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.security.ProtectionDomain;

/** The least that a Java agent must do to see each class. */
public final class IdleTransformer implements ClassFileTransformer {
    private IdleTransformer() {}

    public static void premain(String options, Instrumentation instrumentation) {
        instrumentation.addTransformer(new IdleTransformer());
    }

    @Override
    public byte[] transform(
            ClassLoader loader, String name, Class<?> redefined, ProtectionDomain domain, byte[] bytes) {
        return null;
    }
}
