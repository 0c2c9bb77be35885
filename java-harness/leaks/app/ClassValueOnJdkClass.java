package app;

/** A JDK class holds the value, whose loader holds the ClassValue, so the entry never expires. */
public final class ClassValueOnJdkClass implements Runnable {
    private static final ClassValue<Payload> METADATA = new ClassValue<Payload>() {
        @Override
        protected Payload computeValue(Class<?> type) {
            return new Payload();
        }
    };

    @Override
    public void run() {
        METADATA.get(String.class);
    }
}
