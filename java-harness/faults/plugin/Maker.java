package faults;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.atomic.AtomicInteger;

/** A loader that defines empty classes, and knows how many of them the JVM took. */
class Maker extends ClassLoader {
    private static final String PATTERN_NAME = "Made00000000";
    private static final String PATTERN = readPattern();
    private static final int DIGITS = 8;

    static {
        registerAsParallelCapable();
    }

    private final AtomicInteger tries = new AtomicInteger();

    Maker() {
        super(null);
    }

    final void defineOne() {
        String name = name(tries.getAndIncrement());
        byte[] bytes = PATTERN.replace(PATTERN_NAME, name).getBytes(StandardCharsets.ISO_8859_1);
        defineClass("faults.".concat(name), bytes, 0, bytes.length);
    }

    /** It asks the JVM, because an error can come before a definition or after it. */
    final int defined() {
        int count = 0;
        for (int index = 0; index < tries.get(); index++) {
            count += findLoadedClass("faults.".concat(name(index))) == null ? 0 : 1;
        }
        return count;
    }

    private static String name(int index) {
        String digits = "00000000".concat(Integer.toString(index));
        return "Made".concat(digits.substring(digits.length() - DIGITS));
    }

    private static String readPattern() {
        try (InputStream in = Maker.class.getResourceAsStream(PATTERN_NAME + ".class")) {
            ByteArrayOutputStream bytes = new ByteArrayOutputStream();
            for (int next = in.read(); next >= 0; next = in.read()) {
                bytes.write(next);
            }
            return bytes.toString("ISO-8859-1");
        } catch (IOException unreadable) {
            throw new UncheckedIOException(unreadable);
        }
    }
}
