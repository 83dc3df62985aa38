package slotwise.hook.placement;

import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;

/**
 * Measures how long each job has been short of slots, so that withholding ends well before Flink
 * would fail the job. Use it on the ResourceManager's thread.
 */
final class WithholdingClock {
  /** Rechecks come each second, so after this long a job has stopped asking. */
  private static final Duration MAX_ROUND_GAP = Duration.ofSeconds(5);

  private final Duration limit;
  private final Map<String, Long> shortSince = new HashMap<>();
  private Set<String> withheld = Set.of();
  private long lastRound;

  WithholdingClock(Duration limit) {
    this.limit = limit;
  }

  /** Returns the milliseconds that each job has waited, for those that can wait longer. */
  Map<String, Long> beginRound(Set<String> asking, long nanos) {
    if (nanos - lastRound > MAX_ROUND_GAP.toNanos()) {
      shortSince.keySet().removeAll(withheld);
    }
    lastRound = nanos;
    Map<String, Long> waited = new HashMap<>();
    for (String job : asking) {
      shortSince.putIfAbsent(job, nanos);
      Duration wait = Duration.ofNanos(nanos - shortSince.get(job));
      if (wait.compareTo(limit) < 0) {
        waited.put(job, wait.toMillis());
      }
    }
    return waited;
  }

  void endRound(Set<String> withheldFrom, Set<String> shortAnyway) {
    shortSince.keySet().removeIf(job -> !withheldFrom.contains(job) && !shortAnyway.contains(job));
    withheld = new HashSet<>(withheldFrom);
    withheld.removeAll(shortAnyway);
  }
}
