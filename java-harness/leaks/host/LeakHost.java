package host;

import java.io.BufferedReader;
import java.io.File;
import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.URL;
import java.nio.charset.StandardCharsets;

/**
 * Plays a server that deploys and drops applications. Prints {@code ready}, then answers each line
 * of stdin with one line of stdout. A command that fails answers {@code error TEXT}.
 */
public final class LeakHost {
    private final Deployments deployments;
    private StallMeter stallMeter;

    private LeakHost(URL appJar) {
        deployments = new Deployments(appJar);
    }

    public static void main(String[] args) throws IOException {
        if (args.length != 1 || !new File(args[0]).isFile()) {
            System.err.println("usage: host.LeakHost APP_JAR");
            System.exit(2);
        }
        System.setProperty("java.awt.headless", "true");
        LeakHost host = new LeakHost(new File(args[0]).toURI().toURL());
        BufferedReader in =
                // System.in asks a pipe how much it holds, which Wine cannot tell.
                new BufferedReader(new InputStreamReader(new FileInputStream(FileDescriptor.in), StandardCharsets.UTF_8));
        System.out.println("ready");
        for (String line = in.readLine(); line != null; line = in.readLine()) {
            System.out.println(host.answer(line));
        }
        // Some cases leave non-daemon threads behind.
        System.exit(0);
    }

    private String answer(String line) {
        try {
            return execute(line.trim().split("\\s+"));
        } catch (Unsupported e) {
            return "unsupported " + e.getMessage();
        } catch (Exception | Error e) {
            e.printStackTrace();
            return "error " + e.toString().replaceAll("\\s+", " ");
        }
    }

    private String execute(String[] words) throws Exception {
        switch (words[0]) {
            case "deploy":
                deployments.deploy(argument(words));
                return "ok";
            case "alive":
                return "alive " + deployments.countAfterCollecting();
            case "alive-hard":
                if (deployments.countAfterCollecting() == 0) {
                    return "alive 0";
                }
                SoftPressure.clearSoftReferences();
                return "alive " + deployments.countAfterCollecting();
            case "peek":
                return "alive " + deployments.count();
            case "gc":
                System.gc();
                return "ok";
            case "churn":
                Garbage.churn(number(words));
                return "ok";
            case "release":
                Caches.clear();
                EventBus.INSTANCE.clear();
                return "ok";
            case "fill":
                LiveData.add(number(words));
                return "ok";
            case "fill-heap":
                HeapFiller.leaveFree(number(words) * 1024L);
                return "ok";
            case "batches":
                Batches.start(number(words));
                return "ok";
            case "threads":
                BusyThread.startMany(number(words));
                return "ok";
            case "stall-start":
                if (stallMeter != null) {
                    throw new IllegalStateException("the stall meter is already running");
                }
                stallMeter = StallMeter.start();
                return "ok";
            case "stall-stop":
                if (stallMeter == null) {
                    throw new IllegalStateException("stall-start must come first");
                }
                long micros = stallMeter.stop();
                stallMeter = null;
                return "stall " + micros;
            default:
                throw new IllegalArgumentException("unknown command: " + words[0]);
        }
    }

    private static String argument(String[] words) {
        if (words.length != 2) {
            throw new IllegalArgumentException(words[0] + " takes one argument");
        }
        return words[1];
    }

    private static int number(String[] words) {
        int number = Integer.parseInt(argument(words));
        if (number < 0) {
            throw new IllegalArgumentException(words[0] + " takes no negative number");
        }
        return number;
    }
}
