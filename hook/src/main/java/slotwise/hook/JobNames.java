package slotwise.hook;

import java.util.LinkedHashMap;
import java.util.Map;

/** The names of the most recently placed jobs, by job id. */
final class JobNames {
  private static final int CAPACITY = 10_000;

  /** A SQL job's name can be its whole statement. */
  private static final int LONGEST_NAME = 256;

  private final Map<String, String> names = new LinkedHashMap<>(16, 0.75f, true);

  synchronized void put(String id, String name) {
    names.put(id, name.substring(0, Math.min(name.length(), LONGEST_NAME)));
    if (names.size() > CAPACITY) {
      names.remove(names.keySet().iterator().next());
    }
  }

  synchronized String get(String id) {
    return names.getOrDefault(id, "");
  }
}
