package slotwise.hook.client;

import java.util.Map;

/** The service's reply to a {@link Layout}. */
public final class Assignment {
  public Map<String, int[]> slots; // By vertex, as in the layout. Null if Flink's placement stands.
  public String reason;

  static Assignment parse(String body) {
    Assignment assignment = Json.GSON.fromJson(body, Assignment.class);
    Json.requirePresent(assignment);
    return assignment;
  }
}
