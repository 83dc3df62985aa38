package slotwise.hook.placement;

import java.util.LinkedHashMap;
import java.util.Map;

/** The names of the most recently placed jobs, by job id. */
public final class JobNames {
  private static final int MAX_JOBS = 10_000;

  /** A SQL job's name can be its whole statement. */
  private static final int MAX_NAME_LENGTH = 256;

  private final Map<String, String> names = new LinkedHashMap<>(16, 0.75f, true);

  public synchronized void put(String id, String name) {
    names.put(id, name.substring(0, Math.min(name.length(), MAX_NAME_LENGTH)));
    if (names.size() > MAX_JOBS) {
      names.remove(names.keySet().iterator().next());
    }
  }

  synchronized String get(String id) {
    return names.getOrDefault(id, "");
  }
}
