package slotwise.hook.placement;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.time.Duration;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;
import slotwise.hook.common.HookConfig;

class WithholdingClockTest {
  private static final Set<String> JOB = Set.of("j");
  private final WithholdingClock clock = new WithholdingClock(Duration.ofSeconds(8));

  private Map<String, Long> round(int second, Set<String> withheld, Set<String> shortAnyway) {
    Map<String, Long> waited = clock.beginRound(JOB, SECONDS.toNanos(second));
    clock.endRound(withheld, shortAnyway);
    return waited;
  }

  @Test
  void itRunsOutAndStartsAfreshOnceTheJobIsServed() {
    assertEquals(Map.of("j", 0L), round(0, JOB, Set.of()));
    assertEquals(Map.of("j", 4000L), round(4, JOB, Set.of()));
    assertEquals(Map.of(), round(8, Set.of(), Set.of()));
    assertEquals(Map.of("j", 0L), round(9, JOB, Set.of()));
    assertEquals(Map.of("j", 0L), round(60, JOB, Set.of()), "it had stopped asking");
  }

  @Test
  void theWaitForANewTaskManagerCounts() {
    round(0, Set.of(), JOB);
    assertEquals(Map.of(), round(60, Set.of(), Set.of()));
  }

  @Test
  void itIsHalfOfFlinksShortestTimeout() {
    Map<String, String> flink =
        Map.of(
            "slot.request.timeout",
            "20000",
            "jobmanager.adaptive-scheduler.resource-wait-timeout",
            "-1");
    assertEquals(Duration.ofSeconds(10), HookConfig.from(flink).orElseThrow().maxWithholding);
  }
}
