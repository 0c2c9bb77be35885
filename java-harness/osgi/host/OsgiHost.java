package host;

import java.io.BufferedReader;
import java.io.FileInputStream;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.Collections;
import java.util.ServiceLoader;
import java.util.concurrent.CountDownLatch;
import org.osgi.framework.Bundle;
import org.osgi.framework.BundleException;
import org.osgi.framework.Constants;
import org.osgi.framework.launch.Framework;
import org.osgi.framework.launch.FrameworkFactory;
import org.osgi.framework.wiring.FrameworkWiring;

/**
 * Runs the OSGi framework on its class path, with the storage folder that is its argument. It reads
 * commands, one to a line with tabs between the words, and answers each with one line.
 */
public final class OsgiHost {
    private final Framework framework;

    private OsgiHost(String storage) throws BundleException {
        FrameworkFactory factory = ServiceLoader.load(FrameworkFactory.class).iterator().next();
        framework = factory.newFramework(Collections.singletonMap(Constants.FRAMEWORK_STORAGE, storage));
        framework.start();
    }

    public static void main(String[] arguments) throws Exception {
        OsgiHost host = new OsgiHost(arguments[0]);
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        PrintStream out = new PrintStream(System.out, true, "UTF-8");
        out.println("ready");
        for (String line = in.readLine(); line != null; line = in.readLine()) {
            out.println(host.answer(line.split("\t", -1)));
        }
        host.framework.stop();
        host.framework.waitForStop(0);
    }

    private String answer(String[] words) {
        try {
            return execute(words);
        } catch (Exception | LinkageError thrown) {
            return thrown.toString().replace('\n', ' ');
        }
    }

    private String execute(String[] words) throws Exception {
        switch (words[0]) {
            case "install": // LOCATION JAR
                framework.getBundleContext().installBundle(words[1], new FileInputStream(words[2])).start();
                return "ok";
            case "update": // LOCATION JAR
                bundle(words[1]).update(new FileInputStream(words[2]));
                return "ok";
            case "uninstall": // LOCATION
                bundle(words[1]).uninstall();
                return "ok";
            case "refresh": // [LOCATION]
                refresh(words.length > 1 ? bundle(words[1]) : null);
                return "ok";
            case "run": // ACTION ARGUMENT
                Class<?> till = bundle("till").loadClass("com.acme.Till");
                return (String) till.getMethod("run", String.class, String.class).invoke(null, words[1], words[2]);
            default:
                throw new IllegalArgumentException(words[0]);
        }
    }

    private Bundle bundle(String location) {
        Bundle bundle = framework.getBundleContext().getBundle(location);
        if (bundle == null) {
            throw new IllegalArgumentException("no bundle is installed as " + location);
        }
        return bundle;
    }

    /** Without a bundle, refreshes those whose old revisions are still in use. */
    private void refresh(Bundle bundle) throws InterruptedException {
        CountDownLatch done = new CountDownLatch(1);
        framework.adapt(FrameworkWiring.class)
                .refreshBundles(bundle == null ? null : Collections.singleton(bundle), event -> done.countDown());
        done.await();
    }
}
