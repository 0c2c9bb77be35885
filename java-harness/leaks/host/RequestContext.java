package host;

/** A ThreadLocal that the server declares and applications fill. */
public final class RequestContext {
    public static final ThreadLocal<Object> PRINCIPAL = new ThreadLocal<>();

    private RequestContext() {}
}
