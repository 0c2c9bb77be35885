package host;

/** A link in a chain of ballast. Small, so that it packs tightly under every collector. */
final class Block {
    static final int BYTES = 8 * 1024;

    final byte[] payload = new byte[BYTES];
    Block next;

    /** Links a block in behind this one without allocating. */
    void insert(Block block) {
        block.next = next;
        next = block;
    }
}
