package app;

import host.NativeStore;

/** The server's native library keeps a global reference to an application object. */
public final class JniGlobal implements Runnable {
    @Override
    public void run() {
        NativeStore.keep(new Payload());
    }
}
