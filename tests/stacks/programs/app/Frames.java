package app;

import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.List;

/** Writes marks that hold the stack as Java itself sees it. The first argument says from where. */
public class Frames {
    static final FileOutputStream OUT = new FileOutputStream(FileDescriptor.out);
    static final byte[] NOTHING = {};
    static boolean warming;

    /** The tests keep this from being inlined, so that its branch deoptimises no caller. */
    static byte[] trace() {
        if (warming) return NOTHING;
        StringBuilder text = new StringBuilder("MARK");
        StackTraceElement[] calls = new Throwable().getStackTrace();
        for (StackTraceElement call : List.of(calls).subList(1, calls.length)) {
            text.append(call.getClassName()).append('.').append(call.getMethodName()).append(' ');
            text.append(call.getFileName()).append(':');
            text.append(Math.max(call.getLineNumber(), 0)).append('\n');
        }
        return text.toString().getBytes();
    }

    static void mark() {
        try {
            OUT.write(trace());
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    static void inner() {
        mark();
    }

    static synchronized void outer() {
        for (int i = 0; i < 2; i++) {
            inner();
        }
    }

    /** Some of these arguments are on the stack. */
    static void recurse(int depth, long a, long b, long c, long d, long e, long f, Runnable last) {
        if (depth == 0) {
            last.run();
        } else {
            recurse(depth - 1, b, c, d, e, f, a, last);
        }
    }

    static void below(int depth, Runnable last) {
        recurse(depth, 1, 2, 3, 4, 5, 6, last);
    }

    /** Runs it until it is compiled, and then once more with marks. */
    static void hot(Runnable work) {
        for (int i = 1000; i >= 0; i--) {
            warming = i > 0;
            work.run();
        }
    }

    static class Shape {
        void draw() {}
    }

    static class LateShape extends Shape {
        static {
            mark();
        }

        @Override
        void draw() {}
    }

    static Shape shape = new Shape();

    /** Loading a second kind of Shape makes the JVM give up the code of a caller that is running. */
    static void loadShape() {
        try {
            if (!warming) Class.forName("app.Frames$LateShape");
        } catch (ClassNotFoundException error) {
            throw new IllegalStateException(error);
        }
    }

    static void drawAround() {
        loadShape();
        shape.draw();
    }

    static void shapes() throws Throwable {
        hot(Frames::outer);
        hot(() -> below(5, () -> List.of(1).forEach(it -> inner())));
        hot(Frames::drawAround);
        Frames.class.getDeclaredMethod("inner").invoke(null);
        MethodHandles.lookup()
            .findStatic(Frames.class, "inner", MethodType.methodType(void.class))
            .invokeExact();
        Thread thread = new Thread(Frames::inner);
        thread.start();
        thread.join();
    }

    /** After a yield, most of a virtual thread's frames are in the heap. */
    static void virtual() throws Throwable {
        Runnable work = () -> {
            inner();
            hot(() -> below(100, () -> {
                Thread.yield();
                inner();
                below(3, () -> {
                    Thread.yield();
                    inner();
                });
            }));
        };
        var start = Thread.class.getMethod("startVirtualThread", Runnable.class);
        ((Thread) start.invoke(null, work)).join();
    }

    static volatile long turns = 1;
    static volatile long period = 5;

    static void compute() {
        mark();
        while (turns++ % period != 0) continue;
    }

    /** Its last call of compute never returns. */
    static void spin() {
        warming = true;
        for (int i = 0; i < 1000; i++) compute();
        warming = false;
        period = Long.MAX_VALUE;
        compute();
    }

    public static void main(String[] arguments) throws Throwable {
        switch (arguments[0]) {
            case "shapes": shapes(); break;
            case "virtual": virtual(); break;
            case "deep": below(600, Frames::mark); break;
            case "save": lib.Store.save(arguments[1], "MARK"); break;
            case "spin": spin(); break;
            default: mark();
        }
    }
}
