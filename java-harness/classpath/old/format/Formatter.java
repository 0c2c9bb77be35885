package format;

public interface Formatter {
    String format(Object value);
}
