package slotwise.hook.placement;

import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.time.Duration;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;

class CircuitBreakerTest {
  private final AtomicLong clock = new AtomicLong();
  private final CircuitBreaker breaker = new CircuitBreaker(Duration.ofNanos(30), clock::get);

  private void fail(int times) {
    for (int i = 0; i < times; i++) {
      breaker.failed();
    }
  }

  @Test
  void aSuccessStartsTheCountAgain() {
    fail(2);
    breaker.succeeded();
    fail(2);
    assertFalse(breaker.isOpen());
  }

  @Test
  void afterThePauseOneFailureOpensItAgain() {
    fail(3);
    clock.set(29);
    assertTrue(breaker.isOpen());
    clock.set(30);
    assertFalse(breaker.isOpen());
    fail(1);
    assertTrue(breaker.isOpen());
  }
}
