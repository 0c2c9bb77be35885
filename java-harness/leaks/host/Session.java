package host;

/** A server bean with room for one object of an application. */
public final class Session {
    public Object attribute;
}
