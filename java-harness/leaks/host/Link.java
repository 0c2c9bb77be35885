package host;

/** A singly linked list. LinkedList would offer a short cut to its last element. */
public final class Link {
    final Object value;
    final Link next;

    public Link(Object value, Link next) {
        this.value = value;
        this.next = next;
    }
}
