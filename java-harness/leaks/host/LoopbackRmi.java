package host;

import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.rmi.Remote;
import java.rmi.RemoteException;
import java.rmi.server.RMIServerSocketFactory;
import java.rmi.server.UnicastRemoteObject;

/** Exports remote objects on the loopback address only. */
public final class LoopbackRmi {
    private static final RMIServerSocketFactory SOCKETS =
            port -> new ServerSocket(port, 0, InetAddress.getLoopbackAddress());

    // Exported first, or RMI's "GC Daemon" on JDK 8 would inherit the application's context loader.
    private static final Remote SERVER_OBJECT = new Remote() {};

    static {
        // Without this, RMI looks up the machine's own name.
        System.setProperty(
                "java.rmi.server.hostname", InetAddress.getLoopbackAddress().getHostAddress());
        HostContext.call(() -> export(SERVER_OBJECT));
    }

    private LoopbackRmi() {}

    public static Remote export(Remote service) {
        try {
            return UnicastRemoteObject.exportObject(service, 0, null, SOCKETS);
        } catch (RemoteException e) {
            throw new UncheckedIOException(e);
        }
    }
}
