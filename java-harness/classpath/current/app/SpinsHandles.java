package app;

import java.lang.invoke.CallSite;
import java.lang.invoke.LambdaMetafactory;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/** Makes the JDK generate many classes. While it links them, it throws and swallows linkage errors of its own. */
public final class SpinsHandles implements Callable<Object> {
    private static final MethodHandles.Lookup LOOKUP = MethodHandles.lookup();
    private static final Class<?>[] TYPES = {int.class, long.class, double.class, float.class, String.class};
    private static final Object[] VALUES = {1, 2L, 3.0, 4f, "five"};

    @Override
    public Object call() {
        List<Object> results = new ArrayList<>();
        try {
            for (int shape = 1; shape <= 200; shape++) {
                results.add(lambda().get());
                results.add(concatenate(shape));
            }
        } catch (Throwable unexpected) {
            throw new AssertionError(unexpected);
        }
        return results.stream().map(String::valueOf).sorted().collect(Collectors.groupingBy(String::length));
    }

    private static Supplier<?> lambda() throws Throwable {
        MethodHandle body = LOOKUP.findStatic(System.class, "lineSeparator", MethodType.methodType(String.class));
        CallSite site = LambdaMetafactory.metafactory(
                LOOKUP, "get", MethodType.methodType(Supplier.class), body.type().erase(), body, body.type());
        return (Supplier<?>) site.getTarget().invoke();
    }

    /** The digits of {@code shape} choose the argument types, so each shape needs new lambda forms. */
    private static Object concatenate(int shape) throws Throwable {
        MethodType type = MethodType.methodType(String.class);
        List<Object> arguments = new ArrayList<>();
        for (int rest = shape; rest > 0; rest /= TYPES.length) {
            type = type.appendParameterTypes(TYPES[rest % TYPES.length]);
            arguments.add(VALUES[rest % TYPES.length]);
        }
        return concatenator(type).invokeWithArguments(arguments);
    }

    /** Code compiled for Java 8 never reaches StringConcatFactory, so this calls it as later compilers do. */
    private static MethodHandle concatenator(MethodType type) throws ReflectiveOperationException {
        if (System.getProperty("java.specification.version").equals("1.8")) {
            return LOOKUP.findStatic(Arrays.class, "toString", MethodType.methodType(String.class, Object[].class))
                    .asCollector(Object[].class, type.parameterCount())
                    .asType(type);
        }
        Object site = Class.forName("java.lang.invoke.StringConcatFactory")
                .getMethod("makeConcat", MethodHandles.Lookup.class, String.class, MethodType.class)
                .invoke(null, LOOKUP, "concat", type);
        return ((CallSite) site).getTarget();
    }
}
