package app;

import java.util.concurrent.Callable;
import model.Order;
import server.Mapper;

/** Makes the server look up a class that the application has loaded. */
public final class MapsOrderByName implements Callable<Object> {
    @Override
    public Object call() throws ClassNotFoundException {
        return Mapper.typeNamed(Order.class.getName());
    }
}
