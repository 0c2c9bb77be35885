package bench;

/** As little as a JVM can do, so that its time is start-up and exit. */
public final class Hello {
    private Hello() {}

    public static void main(String[] args) {
        System.out.println("hello");
    }
}
