package rush;

import model.Order;

/** Packed apart from its superclass. */
public final class RushOrder extends Order {}
