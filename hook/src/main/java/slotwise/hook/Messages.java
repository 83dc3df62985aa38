package slotwise.hook;

import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.Strictness;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The JSON that the hook and the service exchange. Each side ignores fields it does not know. */
final class Messages {
  private static final Gson GSON = new GsonBuilder().setStrictness(Strictness.STRICT).create();

  private Messages() {}

  static String request(String requestId, Demand demand, JobNames names, String loadBalanceMode) {
    JsonArray jobs = new JsonArray();
    demand.flinkOrders.forEach(
        (id, order) -> {
          JsonObject job = new JsonObject();
          job.addProperty("id", id);
          job.addProperty("name", names.get(id));
          job.addProperty("slots", order.size());
          job.add("flinkOrder", GSON.toJsonTree(order));
          if (demand.waitedMillis.containsKey(id)) {
            job.addProperty("waitedMillis", demand.waitedMillis.get(id));
          }
          jobs.add(job);
        });
    JsonArray taskManagers = new JsonArray();
    for (Demand.TaskManager tm : demand.taskManagers) {
      JsonObject taskManager = new JsonObject();
      taskManager.addProperty("id", tm.id);
      taskManager.addProperty("host", tm.host);
      taskManager.addProperty("slots", tm.slots);
      taskManager.addProperty("freeSlots", tm.freeSlots);
      taskManager.addProperty("blocked", tm.blocked);
      taskManagers.add(taskManager);
    }
    JsonObject request = new JsonObject();
    request.addProperty("requestId", requestId);
    request.addProperty("loadBalanceMode", loadBalanceMode);
    request.add("jobs", jobs);
    request.add("taskManagers", taskManagers);
    return request.toString();
  }

  static String outcome(String requestId, boolean applied, String reason, long elapsedMillis) {
    JsonObject outcome = new JsonObject();
    outcome.addProperty("requestId", requestId);
    outcome.addProperty("applied", applied);
    outcome.addProperty("reason", reason);
    outcome.addProperty("elapsedMillis", elapsedMillis);
    return outcome.toString();
  }

  static JsonObject object(String json) {
    return GSON.fromJson(json, JsonObject.class);
  }

  static Answer answer(String body) {
    try {
      JsonObject answer = object(body);
      String decision = answer.has("decisionId") ? answer.get("decisionId").getAsString() : "";
      if (!answer.getAsJsonPrimitive("apply").isBoolean()) {
        throw new IllegalArgumentException();
      }
      if (answer.get("apply").getAsBoolean()) {
        JsonArray jobs = answer.getAsJsonArray("jobs");
        return new Answer(decision, true, "", orders(jobs), withheld(jobs));
      }
      String reason = answer.has("reason") ? answer.get("reason").getAsString() : "";
      return new Answer(decision, false, reason, Map.of(), Map.of());
    } catch (RuntimeException wrongShape) {
      throw new HookException("the answer is not an ordering: " + body);
    }
  }

  private static Map<String, List<String>> orders(JsonArray jobs) {
    Map<String, List<String>> orders = new HashMap<>();
    for (JsonElement element : jobs) {
      JsonObject job = element.getAsJsonObject();
      List<String> order = new ArrayList<>();
      job.getAsJsonArray("order").forEach(id -> order.add(id.getAsString()));
      if (orders.put(job.get("id").getAsString(), order) != null) {
        throw new IllegalArgumentException();
      }
    }
    return orders;
  }

  private static Map<String, Integer> withheld(JsonArray jobs) {
    Map<String, Integer> withheld = new HashMap<>();
    for (JsonElement element : jobs) {
      JsonObject job = element.getAsJsonObject();
      if (job.has("withheld")) {
        withheld.put(job.get("id").getAsString(), job.get("withheld").getAsInt());
      }
    }
    return withheld;
  }

  /** The service's reply to a request. */
  static final class Answer {
    final String decisionId;
    final boolean apply;
    final String reason;
    final Map<String, List<String>> orders;
    final Map<String, Integer> withheld;

    Answer(
        String decisionId,
        boolean apply,
        String reason,
        Map<String, List<String>> orders,
        Map<String, Integer> withheld) {
      this.withheld = withheld;
      this.decisionId = Log.oneLine(decisionId);
      this.apply = apply;
      this.reason = Log.oneLine(reason);
      this.orders = orders;
    }
  }
}
