package app;

import host.Names;

/** Uses the system properties as a JVM-wide map of objects. */
public final class SystemPropertyValue implements Runnable {
    @Override
    public void run() {
        System.getProperties().put(Names.next("app.shared.state"), new Payload());
    }
}
