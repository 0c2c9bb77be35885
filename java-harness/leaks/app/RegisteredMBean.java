package app;

import host.HostContext;
import host.Names;
import host.Unchecked;
import java.lang.management.ManagementFactory;
import javax.management.ObjectName;

/** Never unregisters its MBean. */
public final class RegisteredMBean implements Runnable {
    @Override
    public void run() {
        String name = "app.orders:name=" + Names.next("order-stats");
        Unchecked.run(() -> HostContext.call(ManagementFactory::getPlatformMBeanServer)
                .registerMBean(new Stats(), new ObjectName(name)));
    }

    public interface StatsMBean {
        int getOrders();
    }

    public static final class Stats implements StatsMBean {
        @Override
        public int getOrders() {
            return 0;
        }
    }
}
