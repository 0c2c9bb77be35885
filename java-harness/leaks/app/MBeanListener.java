package app;

import host.HostContext;
import host.Unchecked;
import java.lang.management.ManagementFactory;
import javax.management.MBeanServerDelegate;
import javax.management.Notification;
import javax.management.NotificationListener;

/** Never stops listening to the MBean server. */
public final class MBeanListener implements Runnable {
    @Override
    public void run() {
        Unchecked.run(() -> HostContext.call(ManagementFactory::getPlatformMBeanServer)
                .addNotificationListener(
                        MBeanServerDelegate.DELEGATE_NAME, new Watcher(), null, null));
    }

    private static final class Watcher implements NotificationListener {
        @Override
        public void handleNotification(Notification notification, Object handback) {}
    }
}
