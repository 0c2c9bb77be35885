package plugin;

import java.sql.Connection;
import java.sql.Driver;
import java.util.Properties;

/** Uses real libraries that load native code in their own ways. */
public final class Libraries {
    private Libraries() {}

    public static String sqlite(String url) throws Exception {
        Driver driver = (Driver) Class.forName("org.sqlite.JDBC").getConstructor().newInstance();
        try (Connection connection = driver.connect(url, new Properties())) {
            return connection.getMetaData().getDatabaseProductName();
        }
    }

    public static Object jna(String field) throws Exception {
        return Class.forName("com.sun.jna.Native").getField(field).get(null);
    }

    /** Maps a library through the foreign-function API of JDK 22 and later. */
    public static String lookUp(String path) throws Exception {
        Class<?> arena = Class.forName("java.lang.foreign.Arena");
        Class.forName("java.lang.foreign.SymbolLookup")
                .getMethod("libraryLookup", String.class, arena)
                .invoke(null, path, arena.getMethod("global").invoke(null));
        return "found";
    }
}
