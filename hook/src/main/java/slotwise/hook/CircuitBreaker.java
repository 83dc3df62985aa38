package slotwise.hook;

import java.time.Duration;
import java.util.function.LongSupplier;

/**
 * Spares Flink the deadline while the service keeps failing. After a pause, one call tries again.
 */
final class CircuitBreaker {
  static final int FAILURES_TO_OPEN = 3;

  private final Duration pause;
  private final LongSupplier nanoClock;
  private int failuresInARow;
  private long lastFailure;

  CircuitBreaker(Duration pause, LongSupplier nanoClock) {
    this.pause = pause;
    this.nanoClock = nanoClock;
  }

  synchronized boolean isOpen() {
    return failuresInARow >= FAILURES_TO_OPEN
        && Duration.ofNanos(nanoClock.getAsLong() - lastFailure).compareTo(pause) < 0;
  }

  synchronized void succeeded() {
    failuresInARow = 0;
  }

  synchronized void failed() {
    failuresInARow = Math.min(failuresInARow + 1, FAILURES_TO_OPEN);
    lastFailure = nanoClock.getAsLong();
  }
}
