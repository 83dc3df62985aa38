package slotwise.hook.placement;

import java.time.Duration;
import java.util.function.LongSupplier;

/** Stops calls to a failing service, to spare Flink the wait. It retries after a pause. */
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
