package app;

import host.LoopbackRmi;
import java.rmi.Remote;
import java.rmi.RemoteException;

/** Never unexports its remote object. */
public final class RmiExport implements Runnable {
    // RMI holds an object that has no clients only weakly, and would drop it.
    private static final Service SERVICE = new Service();

    @Override
    public void run() {
        LoopbackRmi.export(SERVICE);
    }

    public interface Pingable extends Remote {
        void ping() throws RemoteException;
    }

    private static final class Service implements Pingable {
        @Override
        public void ping() {}
    }
}
