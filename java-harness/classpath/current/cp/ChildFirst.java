package cp;

import java.io.IOException;

/** Takes {@code TASK CLASS_PATH}, and runs the task in a loader that prefers its own classes. */
public final class ChildFirst {
    private ChildFirst() {}

    public static void main(String[] args) throws IOException {
        Ready.after(() -> Tasks.named(args[0], Loaders.childFirst(args[1])).call());
    }
}
