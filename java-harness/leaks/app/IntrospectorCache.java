package app;

import host.Unchecked;
import java.beans.Introspector;

/** Introspects one of its beans and never flushes the JDK's caches. */
public final class IntrospectorCache implements Runnable {
    @Override
    public void run() {
        Unchecked.run(() -> Introspector.getBeanInfo(Account.class).getPropertyDescriptors());
    }

    public static final class Account {
        public String getOwner() {
            return "nobody";
        }
    }
}
