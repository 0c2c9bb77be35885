package plain;

import format.Formatter;

public final class PlainFormatter implements Formatter {
    @Override
    public String format(Object value) {
        return String.valueOf(value);
    }
}
