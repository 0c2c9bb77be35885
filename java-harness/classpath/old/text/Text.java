package text;

import java.util.Locale;

/** Version 1.0 has {@code shout} and lacks {@code title}. */
public final class Text {
    private Text() {}

    public static String upper(String words) {
        return words.toUpperCase(Locale.ROOT);
    }

    public static String shout(String words) {
        return upper(words) + "!";
    }
}
