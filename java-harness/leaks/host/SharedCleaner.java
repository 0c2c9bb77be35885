package host;

/** The server's java.lang.ref.Cleaner, by reflection because Java 8 has none. */
public final class SharedCleaner {
    private static Object cleaner;

    private SharedCleaner() {}

    public static synchronized void register(Object referent, Runnable action)
            throws ReflectiveOperationException {
        Class<?> type;
        try {
            type = Class.forName("java.lang.ref.Cleaner");
        } catch (ClassNotFoundException e) {
            throw new Unsupported("Cleaner needs JDK 9");
        }
        if (cleaner == null) {
            cleaner = type.getMethod("create").invoke(null);
        }
        type.getMethod("register", Object.class, Runnable.class).invoke(cleaner, referent, action);
    }
}
