package app;

import host.Pools;
import host.RequestContext;

/** Leaves a value in a ThreadLocal that the server declares. */
public final class HostThreadLocalValue implements Runnable {
    @Override
    public void run() {
        Pools.runOnWorker(() -> RequestContext.PRINCIPAL.set(new Payload()));
    }
}
