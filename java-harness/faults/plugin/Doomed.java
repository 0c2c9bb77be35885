package faults;

/** A loader that nothing keeps. */
public final class Doomed extends Maker {
    /** Makes loaders of one class each, and drops them. */
    public static void churn(String count) {
        for (int left = Integer.parseInt(count); left > 0; left--) {
            new Doomed().defineOne();
        }
    }
}
