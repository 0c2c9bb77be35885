package app;

import host.PinLibrary;
import java.nio.file.Path;

/**
 * Its own native library pins this class in JNI_OnLoad. The loader then owns the library's path
 * for good, so any later load of that path fails.
 */
public final class JniOnLoadPin implements Runnable {
    @Override
    public void run() {
        load(PinLibrary.path());
    }

    static void load(Path library) {
        System.setProperty(PinLibrary.CLASS_PROPERTY, "app/JniOnLoadPin");
        try {
            System.load(library.toString());
        } finally {
            System.clearProperty(PinLibrary.CLASS_PROPERTY);
        }
    }
}
