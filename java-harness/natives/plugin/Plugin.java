package plugin;

import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.nio.file.StandardCopyOption;
import java.util.function.Supplier;

/** The ways in which applications load a native library. */
public final class Plugin {
    private Plugin() {}

    private static native int answer();

    public static int load(String path) {
        System.load(path);
        return answer();
    }

    public static int loadLibrary(String name) {
        System.loadLibrary(name);
        return answer();
    }

    public static String swallow(String path) {
        try {
            System.load(path);
            return "loaded";
        } catch (UnsatisfiedLinkError ignored) {
            return "swallowed";
        }
    }

    public static void reword(String path) {
        try {
            System.load(path);
        } catch (UnsatisfiedLinkError error) {
            throw new UnsatisfiedLinkError(error.getMessage());
        }
    }

    /** Falls back on a private copy, as some drivers do. */
    public static int loadOrCopy(String path) throws Exception {
        try {
            return load(path);
        } catch (UnsatisfiedLinkError refused) {
            Path copy = Paths.get(path + System.nanoTime());
            return load(Files.copy(Paths.get(path), copy).toString());
        }
    }

    /** Loads a copy under a temporary name, and deletes it at once. */
    public static int unpack(String path) throws Exception {
        Path copy = Files.createTempFile("unpacked", ".bin");
        try {
            return load(Files.copy(Paths.get(path), copy, StandardCopyOption.REPLACE_EXISTING).toString());
        } finally {
            Files.delete(copy);
        }
    }

    public static int findOrUnpack(String path) throws Exception {
        try {
            return loadLibrary("installed");
        } catch (UnsatisfiedLinkError absent) {
            return unpack(path);
        }
    }

    public static int findOrLoad(String path) {
        try {
            return loadLibrary("elsewhere");
        } catch (UnsatisfiedLinkError absent) {
            return load(path);
        }
    }

    public static int call(String unused) {
        return answer();
    }

    public static int callOrLoad(String path) {
        try {
            return answer();
        } catch (UnsatisfiedLinkError unbound) {
            return load(path);
        }
    }

    public static String trace(String path) {
        try {
            System.load(path);
            return "loaded";
        } catch (UnsatisfiedLinkError error) {
            StringWriter text = new StringWriter();
            error.printStackTrace(new PrintWriter(text));
            return text.toString().replace('\n', '|');
        }
    }

    /** Makes this loader define a hidden class too. */
    public static String lambda(String text) {
        Supplier<String> supplier = () -> text;
        return supplier.get();
    }
}
