package slotwise.hook;

import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** The JSON of a check-in and of its reply. Each side ignores fields it does not know. */
final class CheckIn {
  private final JsonObject message = new JsonObject();
  private final JsonArray jobs = new JsonArray();

  CheckIn(HookConfig config, String instance, int requestsWithNoFreeSlot) {
    message.addProperty("instance", instance);
    message.addProperty("requestsWithNoFreeSlot", requestsWithNoFreeSlot);
    message.addProperty("speculationIsOff", !config.speculates);
    message.add("jobs", jobs);
    if (!config.kubernetesClusterId.isEmpty()) {
      JsonObject home = new JsonObject();
      home.addProperty("namespace", config.kubernetesNamespace);
      home.addProperty("clusterId", config.kubernetesClusterId);
      message.add("home", home);
      message.addProperty("namedByUser", config.isNamedByUser);
    }
  }

  void addJob(String id, String obstacle, long checkpointBytes) {
    JsonObject job = new JsonObject();
    job.addProperty("id", id);
    job.addProperty("obstacle", obstacle);
    job.addProperty("checkpointBytes", checkpointBytes);
    jobs.add(job);
  }

  void addMove(String id, Move.Progress progress) {
    JsonObject move = new JsonObject();
    move.addProperty("id", id);
    move.addProperty("stage", progress.stage.wireName);
    move.addProperty("reason", progress.reason);
    move.addProperty("pauseMillis", progress.pauseMillis);
    JsonArray taskManagers = new JsonArray();
    progress.destinations.forEach(taskManagers::add);
    move.add("taskManagers", taskManagers);
    message.add("move", move);
  }

  void add(String name, JsonElement part) {
    message.add(name, part);
  }

  String toJson() {
    return message.toString();
  }

  /** What the service wants of the hook. */
  static final class Reply {
    final String cluster;

    /** The jobs that the next check-in should say more of. */
    final List<String> inspect;

    /** Null if there is no move to make. */
    final Order move;

    /** Null unless the service looks for stragglers. */
    final Verdicts verdicts;

    Reply(String body) {
      JsonObject reply = Messages.object(body);
      cluster = HookConfig.cluster(reply.get("cluster").getAsString());
      inspect = strings(reply.getAsJsonArray("inspect"));
      move = reply.has("move") ? new Order(reply.getAsJsonObject("move")) : null;
      verdicts = reply.has("backups") ? new Verdicts(reply.getAsJsonObject("backups")) : null;
    }
  }

  /** A move that was approved. */
  static final class Order {
    final String id;
    final String job;

    /** The TaskManagers to leave, on which the job has this many slots. */
    final List<String> from;

    final int slots;

    /** The TaskManagers that may not take the spare slots, so that Flink starts new ones. */
    final List<String> hide;

    /** Set once the service has seen where the spare slots are. */
    final boolean restart;

    Order(JsonObject move) {
      id = Log.oneLine(move.get("id").getAsString());
      job = move.get("job").getAsString();
      from = strings(move.getAsJsonArray("from"));
      slots = move.get("slots").getAsInt();
      hide = strings(move.getAsJsonArray("hide"));
      restart = move.get("restart").getAsBoolean();
    }
  }

  /** The service's word on the running stages of batch jobs. */
  static final class Verdicts {
    final long received = System.nanoTime();

    /** The stages, as job/vertex, in which Flink's own detector is to start no backup. */
    final Set<String> judged;

    final List<BackupOrder> start = new ArrayList<>();

    Verdicts(JsonObject backups) {
      judged = Set.copyOf(strings(backups.getAsJsonArray("judged")));
      backups
          .getAsJsonArray("start")
          .forEach(one -> start.add(new BackupOrder(one.getAsJsonObject())));
    }
  }

  /** A slow attempt, and where its backup should go. */
  static final class BackupOrder {
    final String id;
    final String job;
    final String vertex;
    final int subtask;
    final int attempt;
    final String taskManager;

    BackupOrder(JsonObject order) {
      id = Log.oneLine(order.get("id").getAsString());
      job = order.get("job").getAsString();
      vertex = order.get("vertex").getAsString();
      subtask = order.get("subtask").getAsInt();
      attempt = order.get("attempt").getAsInt();
      taskManager = order.get("taskManager").getAsString();
    }
  }

  private static List<String> strings(JsonArray array) {
    List<String> strings = new ArrayList<>();
    array.forEach(element -> strings.add(element.getAsString()));
    return strings;
  }
}
