package bench;

import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.Collections;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;

/** Class files by class name, held in memory so that no reading or unzipping is timed. */
final class ClassFiles {
    private static final String TEMPLATE = "Tiny00000000";
    private static final String SUFFIX = ".class";

    private ClassFiles() {}

    static Map<String, byte[]> generate(int count) throws IOException {
        // Latin-1 maps each byte to one character and back.
        String template =
                new String(read(ClassFiles.class.getResourceAsStream(TEMPLATE + SUFFIX)), StandardCharsets.ISO_8859_1);
        Map<String, byte[]> files = new TreeMap<>();
        for (int number = 1; number <= count; number++) {
            String name = String.format(Locale.ROOT, "Tiny%08d", number);
            files.put("bench." + name, template.replace(TEMPLATE, name).getBytes(StandardCharsets.ISO_8859_1));
        }
        return files;
    }

    static Map<String, byte[]> inJars(File folder) throws IOException {
        Map<String, byte[]> files = new TreeMap<>();
        for (File jar : folder.listFiles((parent, name) -> name.endsWith(".jar"))) {
            try (ZipFile zip = new ZipFile(jar)) {
                for (ZipEntry entry : Collections.list(zip.entries())) {
                    String path = entry.getName();
                    // A hyphen marks module-info, package-info and META-INF.
                    if (path.endsWith(SUFFIX) && !path.contains("-")) {
                        String name = path.substring(0, path.length() - SUFFIX.length()).replace('/', '.');
                        files.put(name, read(zip.getInputStream(entry)));
                    }
                }
            }
        }
        return files;
    }

    private static byte[] read(InputStream stream) throws IOException {
        try (InputStream in = stream) {
            ByteArrayOutputStream bytes = new ByteArrayOutputStream();
            byte[] buffer = new byte[8192];
            for (int length = in.read(buffer); length >= 0; length = in.read(buffer)) {
                bytes.write(buffer, 0, length);
            }
            return bytes.toByteArray();
        }
    }
}
