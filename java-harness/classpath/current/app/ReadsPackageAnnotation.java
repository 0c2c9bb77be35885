package app;

import java.util.concurrent.Callable;
import notes.Author;
import notes.Right;

/** Uses both jars of a split package, and loads one of its package-info classes. */
public final class ReadsPackageAnnotation implements Callable<Object> {
    @Override
    public Object call() throws ClassNotFoundException {
        Class.forName("notes.Left");
        return Right.class.getPackage().getAnnotation(Author.class).value();
    }
}
