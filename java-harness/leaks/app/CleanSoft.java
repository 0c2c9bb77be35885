package app;

import host.Caches;
import host.Names;
import java.lang.ref.SoftReference;

/** The server holds an application object only softly. */
public final class CleanSoft implements Runnable {
    @Override
    public void run() {
        Caches.SOFT_VALUES.put(Names.next("app-template"), new SoftReference<>(new Payload()));
    }
}
