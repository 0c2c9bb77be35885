package host;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Numbers names, so that a second deployment does not collide with the first. */
public final class Names {
    private static final Map<String, Integer> COUNTS = new ConcurrentHashMap<>();

    private Names() {}

    public static String next(String prefix) {
        return prefix + "-" + COUNTS.merge(prefix, 1, Integer::sum);
    }
}
