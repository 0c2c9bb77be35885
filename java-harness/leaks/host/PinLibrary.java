package host;

import java.nio.file.Path;
import java.nio.file.Paths;

/** Finds the library built from pin.c. */
public final class PinLibrary {
    /** The system property that names the class for JNI_OnLoad to pin, in JNI's slashed form. */
    public static final String CLASS_PROPERTY = "pin.class";

    private PinLibrary() {}

    public static Path path() {
        String path = System.getProperty("pin.library");
        if (path == null) {
            throw new IllegalStateException("set -Dpin.library to the library built from pin.c");
        }
        return Paths.get(path).toAbsolutePath();
    }
}
