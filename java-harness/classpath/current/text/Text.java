package text;

import java.util.Locale;

/** Version 2.0 adds {@code title} and drops {@code shout}. */
public final class Text {
    private Text() {}

    public static String upper(String words) {
        return words.toUpperCase(Locale.ROOT);
    }

    public static String title(String words) {
        return upper(words.substring(0, 1)) + words.substring(1);
    }
}
