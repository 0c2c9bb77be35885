package faults;

import java.io.IOException;

/** Three ways to start a child process. */
public final class Children {
    private Children() {}

    private static native int forkOnly();

    public static native int system(String command);

    public static void load(String library) {
        System.load(library);
    }

    public static int fork(String unused) {
        return forkOnly();
    }

    public static int spawn(String command) throws IOException, InterruptedException {
        return new ProcessBuilder("sh", "-c", command).start().waitFor();
    }
}
