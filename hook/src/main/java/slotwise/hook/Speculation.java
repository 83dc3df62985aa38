package slotwise.hook;

import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import org.apache.flink.runtime.execution.ExecutionState;
import org.apache.flink.runtime.executiongraph.Execution;
import org.apache.flink.runtime.executiongraph.ExecutionAttemptID;
import org.apache.flink.runtime.jobmaster.SlotInfo;
import org.apache.flink.runtime.scheduler.strategy.ExecutionVertexID;
import org.apache.flink.runtime.taskmanager.TaskManagerLocation;

/**
 * Puts the service's verdicts in place of those of Flink's slow task detector. The courier leaves
 * them here, and each JobMaster picks its own up at the detector's next round.
 */
final class Speculation {
  /** Once the service has been silent for this long, Flink's detector has the word again. */
  private static final Duration LEASE = Duration.ofSeconds(10);

  private final Map<String, Backup> backups = new ConcurrentHashMap<>();
  private final Map<String, Integer> finished = new ConcurrentHashMap<>();
  private final Map<String, Integer> failed = new ConcurrentHashMap<>();

  /** Null while the service wants no backups. */
  private volatile CheckIn.Verdicts verdicts;

  boolean isWanted() {
    return verdicts != null;
  }

  boolean hasNews() {
    return !backups.isEmpty();
  }

  /** Adds to a check-in, and returns the backups whose end it thereby tells. */
  List<String> report(CheckIn message) {
    List<String> ended = new ArrayList<>();
    JsonArray reports = new JsonArray();
    backups.forEach(
        (id, backup) -> {
          if (backup.hasEnded()) {
            ended.add(id);
          }
          reports.add(backup.report());
        });
    message.add("backups", reports);
    message.add("finishedTasks", drain(finished));
    message.add("failedTasks", drain(failed));
    return ended;
  }

  void hear(CheckIn.Verdicts next, List<String> acknowledged) {
    verdicts = next;
    acknowledged.forEach(backups::remove);
  }

  void countEnd(Execution attempt) {
    TaskManagerLocation location = attempt.getAssignedResourceLocation();
    if (isWanted() && location != null) {
      Map<String, Integer> counts =
          attempt.getState() == ExecutionState.FINISHED ? finished : failed;
      counts.merge(location.getResourceID().getResourceIdString(), 1, Integer::sum);
    }
  }

  /** Runs on the JobMaster's thread, and waits for nothing. */
  Map<ExecutionVertexID, Collection<ExecutionAttemptID>> slowTasks(
      BatchJob batch, Map<ExecutionVertexID, Collection<ExecutionAttemptID>> flinks) {
    CheckIn.Verdicts current = verdicts;
    if (current == null || System.nanoTime() - current.received > LEASE.toNanos()) {
      return flinks;
    }
    var slow = new HashMap<>(flinks);
    slow.keySet()
        .removeIf(task -> current.judged.contains(batch.job.id + "/" + task.getJobVertexId()));
    List<String> targets = new ArrayList<>();
    for (CheckIn.BackupOrder order : current.start) {
      Backup backup = new Backup(order.id);
      if (order.job.equals(batch.job.id) && backups.putIfAbsent(order.id, backup) == null) {
        try {
          Execution attempt = backup.begin(batch, order);
          slow.put(attempt.getVertex().getID(), List.of(attempt.getAttemptId()));
          targets.add(order.taskManager);
          Log.info("Slotwise starts backup " + order.id);
        } catch (RuntimeException obstacle) {
          backup.refuse(Log.describe(obstacle));
        }
      }
    }
    if (!targets.isEmpty()) {
      keepIdleSlotsOnlyOn(targets, batch.job.slots());
    }
    return slow;
  }

  /** Flink would put a backup in any idle slot of its job, and never ask for an ordering. */
  private static void keepIdleSlotsOnlyOn(List<String> targets, JobSlots slots) {
    List<SlotInfo> others =
        slots.unused().stream()
            .filter(slot -> !targets.remove(JobSlots.taskManagerOf(slot)))
            .collect(Collectors.toList());
    slots.giveBack(others, new Exception("Slotwise wants a backup elsewhere"));
  }

  private static JsonObject drain(Map<String, Integer> counts) {
    JsonObject drained = new JsonObject();
    Set.copyOf(counts.keySet()).forEach(id -> drained.addProperty(id, counts.remove(id)));
    return drained;
  }
}
