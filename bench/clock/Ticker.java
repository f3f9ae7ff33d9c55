import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/** Waits ten minutes, while a thread ticks each second. */
public class Ticker {
    public static void main(String[] arguments) throws InterruptedException {
        var ticks = new AtomicInteger();
        var ticker = Executors.newSingleThreadScheduledExecutor();
        ticker.scheduleAtFixedRate(ticks::incrementAndGet, 1, 1, TimeUnit.SECONDS);
        Thread.sleep(600_000);
        ticker.shutdown();
        System.out.println(ticks + " ticks");
    }
}
