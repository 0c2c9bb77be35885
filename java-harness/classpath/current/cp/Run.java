package cp;

import java.io.IOException;

/** Takes {@code TASK}, and runs it from the class path. */
public final class Run {
    private Run() {}

    public static void main(String[] args) throws IOException {
        Ready.after(() -> Tasks.named(args[0], ClassLoader.getSystemClassLoader()).call());
    }
}
