package slotwise.hook.flink;

import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import org.apache.flink.runtime.executiongraph.failover.FailureRateRestartBackoffTimeStrategy.FailureRateRestartBackoffTimeStrategyFactory;
import org.apache.flink.runtime.executiongraph.failover.FixedDelayRestartBackoffTimeStrategy.FixedDelayRestartBackoffTimeStrategyFactory;
import org.apache.flink.runtime.executiongraph.failover.NoRestartBackoffTimeStrategy;
import org.apache.flink.runtime.executiongraph.failover.RestartBackoffTimeStrategy;
import org.junit.jupiter.api.Test;
import slotwise.hook.common.HookException;

class RestartAllowanceTest {
  private static String refusal(Object strategy) {
    return assertThrows(
            HookException.class,
            () -> RestartAllowance.require(strategy, System.currentTimeMillis()))
        .getMessage();
  }

  @Test
  void aJobWithNoStrategyIsToldWhichOptionToSet() {
    assertTrue(refusal(NoRestartBackoffTimeStrategy.INSTANCE).contains("restart-strategy.type"));
  }

  @Test
  void theLastAttemptIsLeftForARealFault() {
    RestartBackoffTimeStrategy strategy =
        new FixedDelayRestartBackoffTimeStrategyFactory(2, 0).create();
    assertDoesNotThrow(() -> RestartAllowance.require(strategy, 0));
    strategy.notifyFailure(new Exception());
    assertEquals(
        "the job's restart strategy has 1 attempts left, and a move needs one and leaves one",
        refusal(strategy));
  }

  @Test
  void failuresStopCountingAfterTheirInterval() {
    RestartBackoffTimeStrategy strategy =
        new FailureRateRestartBackoffTimeStrategyFactory(2, 60_000, 0).create();
    strategy.notifyFailure(new Exception());
    assertTrue(refusal(strategy).contains("1 attempts left"));
    assertDoesNotThrow(
        () -> RestartAllowance.require(strategy, System.currentTimeMillis() + 61_000));
  }
}
