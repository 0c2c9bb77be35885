package child;

/** Lives in a jar of its own, so that a loader below the plug-in's defines it. */
public final class Child {
    private Child() {}

    public static void load(String path) {
        System.load(path);
    }
}
