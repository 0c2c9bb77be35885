package app;

import host.HostThreads;

/** Removes its own value, but a server thread made in the meantime has a copy. */
public final class InheritedThreadLocal implements Runnable {
    private static final ThreadLocal<Payload> TENANT = new InheritableThreadLocal<>();

    @Override
    public void run() {
        TENANT.set(new Payload());
        try {
            HostThreads.startIdle("host-heir");
        } finally {
            TENANT.remove();
        }
    }
}
