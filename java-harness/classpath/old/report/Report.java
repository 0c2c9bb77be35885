package report;

import text.Text;

/** A library that was compiled against the old text library. */
public final class Report {
    private Report() {}

    public static String heading() {
        return Text.shout("sales");
    }
}
