package app;

import host.Names;
import java.security.Provider;
import java.security.Security;

/** Never removes its security provider. */
public final class SecurityProvider implements Runnable {
    @Override
    public void run() {
        Security.addProvider(new Crypto());
    }

    private static final class Crypto extends Provider {
        private static final long serialVersionUID = 1L;

        Crypto() {
            super(Names.next("app-crypto"), 1.0, "offers no services");
        }
    }
}
