package com.acme;

import java.util.concurrent.locks.LockSupport;

/** The application that runs on every server. It is clean until it is told to go wrong. */
public final class Till {
    private Till() {}

    /** Tells one deployment from the next. */
    private static final String DEPLOYMENT = Long.toHexString(System.nanoTime());

    /** Answers with one line, which for a failure is the throwable. */
    public static String run(String action, String argument) {
        try {
            switch (action) {
                case "hello":
                    return "hello from " + DEPLOYMENT;
                case "load":
                    System.load(argument);
                    return "loaded";
                case "pin":
                    Thread poller = new Thread(new Poller(), "till-poller");
                    poller.setDaemon(true);
                    poller.start();
                    return "pinned";
                case "find":
                    Class<?> found = Class.forName(argument);
                    java.security.CodeSource source = found.getProtectionDomain().getCodeSource();
                    return "found in " + (source == null ? null : source.getLocation());
                case "common":
                    return "ran " + text.Text.upper("word");
                case "newer":
                    return "ran " + text.Text.title("word");
                default:
                    return "no such action";
            }
        } catch (LinkageError | ClassNotFoundException error) {
            return error.toString();
        }
    }

    private static final class Poller implements Runnable {
        @Override
        public void run() {
            while (true) {
                LockSupport.park();
            }
        }
    }
}
