package slotwise.hook;

import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;

/**
 * Knows how long each job has been short of slots. None may be withheld from it near the time at
 * which Flink would fail it. Use it on the ResourceManager's thread.
 */
final class Patience {
  /** Rechecks come each second, so after this long a job has stopped asking. */
  private static final Duration SILENCE = Duration.ofSeconds(5);

  private final Duration limit;
  private final Map<String, Long> shortSince = new HashMap<>();
  private Set<String> withheld = Set.of();
  private long lastRound;

  Patience(Duration limit) {
    this.limit = limit;
  }

  /** Returns the milliseconds that each job has waited, for those that can wait longer. */
  Map<String, Long> beginRound(Set<String> asking, long nanos) {
    if (nanos - lastRound > SILENCE.toNanos()) {
      shortSince.keySet().removeAll(withheld);
    }
    lastRound = nanos;
    Map<String, Long> waited = new HashMap<>();
    for (String job : asking) {
      Duration wait = Duration.ofNanos(nanos - shortSince.computeIfAbsent(job, id -> nanos));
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
