package host;

import java.lang.ref.SoftReference;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.concurrent.ConcurrentHashMap;

/** The static caches of the server's libraries. Only the deploying thread uses them. */
public final class Caches {
    public static final List<Object> OBJECTS = new ArrayList<>();
    public static final Map<String, Object> BY_NAME = new HashMap<>();
    public static final Map<Class<?>, Object> BY_CLASS = new ConcurrentHashMap<>();
    public static final Map<Object, Object> WEAK_KEYS = new WeakHashMap<>();
    public static final Map<String, SoftReference<Object>> SOFT_VALUES = new HashMap<>();
    public static final Map<Integer, Session> SESSIONS = new HashMap<>();
    public static Link history;
    public static Throwable lastFailure;

    private Caches() {}

    static void clear() {
        OBJECTS.clear();
        BY_NAME.clear();
        BY_CLASS.clear();
        WEAK_KEYS.clear();
        SOFT_VALUES.clear();
        SESSIONS.clear();
        history = null;
        lastFailure = null;
    }
}
