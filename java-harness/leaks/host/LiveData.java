package host;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;

/** A live heap shaped like a shop's, with nothing of any application in it. */
final class LiveData {
    private static final int ORDERS_PER_CUSTOMER = 4;

    // The bean 1, its entry and name 3, the list 2, the map 4 and its value 2, and 4 for each order.
    private static final int OBJECTS_PER_CUSTOMER = 12 + 4 * ORDERS_PER_CUSTOMER;
    private static final int CUSTOMERS_PER_REGION = 5_000;

    private static final List<Map<String, Customer>> REGIONS = new ArrayList<>();

    private LiveData() {}

    static void add(int objects) {
        Map<String, Customer> region = null;
        Customer previous = null;
        for (int id = 0; (long) id * OBJECTS_PER_CUSTOMER < objects; id++) {
            if (id % CUSTOMERS_PER_REGION == 0) {
                region = newRegion();
                REGIONS.add(region);
            }
            previous = new Customer(id, id % 50 == 0 ? null : previous);
            region.put(previous.name, previous);
        }
    }

    private static Map<String, Customer> newRegion() {
        switch (REGIONS.size() % 3) {
            case 0:
                return new HashMap<>();
            case 1:
                return new ConcurrentHashMap<>();
            default:
                return new TreeMap<>();
        }
    }

    private static final class Customer {
        final String name;
        final Customer referrer;
        final List<Order> orders = new ArrayList<>();
        final Map<String, Object> preferences = new HashMap<>();

        Customer(int id, Customer referrer) {
            this.name = "customer-" + id;
            this.referrer = referrer;
            preferences.put("language", "en");
            preferences.put("email", name + "@example.invalid");
            for (int i = 0; i < ORDERS_PER_CUSTOMER; i++) {
                orders.add(new Order(this, "item-" + (id + i), 1000L + id));
            }
        }
    }

    private static final class Order {
        final Customer customer;
        final String item;
        final Long cents;

        Order(Customer customer, String item, Long cents) {
            this.customer = customer;
            this.item = item;
            this.cents = cents;
        }
    }
}
