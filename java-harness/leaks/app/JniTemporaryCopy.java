package app;

import host.PinLibrary;
import host.Unchecked;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;

/** Loads a fresh copy of a library that pins the loader, so each deployment works and leaks. */
public final class JniTemporaryCopy implements Runnable {
    @Override
    public void run() {
        Unchecked.run(() -> {
            Path library = PinLibrary.path();
            Path copy = Files.createTempFile("app-", "-" + library.getFileName());
            try {
                Files.copy(library, copy, StandardCopyOption.REPLACE_EXISTING);
                JniOnLoadPin.load(copy);
            } finally {
                // Windows keeps the file of a loaded library.
                if (!copy.toFile().delete()) {
                    copy.toFile().deleteOnExit();
                }
            }
        });
    }
}
