package app;

import java.net.Authenticator;

/** Leaves its Authenticator as the JVM's default. */
public final class DefaultAuthenticator implements Runnable {
    @Override
    public void run() {
        Authenticator.setDefault(new Login());
    }

    private static final class Login extends Authenticator {}
}
