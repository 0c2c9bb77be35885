package host;

/** A native library of the server that keeps what it is given in a JNI global reference. */
public final class NativeStore {
    private NativeStore() {}

    public static void keep(Object value) {
        System.load(PinLibrary.path().toString());
        pin(value);
    }

    private static native void pin(Object value);
}
