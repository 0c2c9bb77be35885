package cp;

import java.io.IOException;
import java.util.Arrays;

/** Takes {@code TASK CLASS_PATH...}, and runs the task in one ordinary child loader per class path. */
public final class ParentFirst {
    private ParentFirst() {}

    public static void main(String[] args) throws IOException {
        Ready.after(() -> {
            for (String classPath : Arrays.copyOfRange(args, 1, args.length)) {
                Tasks.named(args[0], Loaders.parentFirst(classPath)).call();
            }
            return null;
        });
    }
}
