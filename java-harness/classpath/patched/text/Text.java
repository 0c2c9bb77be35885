package text;

import java.util.Locale;

/** Version 2.0.1 differs from 2.0 in one method body. */
public final class Text {
    private Text() {}

    public static String upper(String words) {
        return words.trim().toUpperCase(Locale.ROOT);
    }

    public static String title(String words) {
        return upper(words.substring(0, 1)) + words.substring(1);
    }
}
