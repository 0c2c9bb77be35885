package logging;

public final class Logger {
    public String name() {
        return "root";
    }
}
