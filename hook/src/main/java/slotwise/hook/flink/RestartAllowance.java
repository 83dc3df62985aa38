package slotwise.hook.flink;

import java.util.Collection;
import slotwise.hook.common.HookException;

/** Says whether a job's restart strategy can afford a restart that we cause. */
final class RestartAllowance {
  /** One for the move, and one so that the job's next real fault is not fatal because of it. */
  private static final int ATTEMPTS_NEEDED = 2;

  private RestartAllowance() {}

  /** Throws with the reason if the strategy has too few attempts left. */
  static void require(Object strategy, long nowMillis) {
    long left = attemptsLeft(strategy, nowMillis);
    if (left < ATTEMPTS_NEEDED) {
      throw new HookException(
          "the job's restart strategy has "
              + Math.max(0, left)
              + " attempts left, and a move needs one and leaves one");
    }
  }

  private static long attemptsLeft(Object strategy, long nowMillis) {
    String kind = strategy.getClass().getSimpleName().replace("RestartBackoffTimeStrategy", "");
    switch (kind) {
      case "No":
        throw new HookException("the job has no restart strategy; set restart-strategy.type");
      case "FixedDelay":
        return number(strategy, "maxNumberRestartAttempts")
            - number(strategy, "currentRestartAttempt");
      case "ExponentialDelay":
        return number(strategy, "attemptsBeforeResetBackoff")
            - number(strategy, "currentRestartAttempt");
      case "FailureRate":
        long since = nowMillis - number(strategy, "failuresIntervalMS");
        Collection<?> failures = Reflection.field(strategy, "failureTimestamps", Collection.class);
        return number(strategy, "maxFailuresPerInterval")
            - failures.stream().filter(at -> (Long) at >= since).count();
      default:
        throw new HookException("the hook does not know the job's restart strategy, " + kind);
    }
  }

  private static long number(Object strategy, String field) {
    return Reflection.field(strategy, field, Number.class).longValue();
  }
}
