package app;

import host.NativeStore;

/** The server's native library keeps an error of the kind that the agent holds for a moment itself. */
public final class JniGlobalError implements Runnable {
    @Override
    public void run() {
        NativeStore.keep(new ClassCastException("no payload"));
    }
}
