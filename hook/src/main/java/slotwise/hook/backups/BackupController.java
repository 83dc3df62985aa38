package slotwise.hook.backups;

import static java.util.concurrent.TimeUnit.SECONDS;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeoutException;
import org.apache.flink.runtime.execution.ExecutionState;
import org.apache.flink.runtime.executiongraph.Execution;
import org.apache.flink.runtime.executiongraph.ExecutionAttemptID;
import org.apache.flink.runtime.jobmaster.SlotInfo;
import org.apache.flink.runtime.scheduler.strategy.ExecutionVertexID;
import org.apache.flink.runtime.taskmanager.TaskManagerLocation;
import slotwise.hook.client.CheckIn;
import slotwise.hook.client.CheckIn.BackupReport;
import slotwise.hook.client.CheckInReply;
import slotwise.hook.client.CheckInReply.BackupOrder;
import slotwise.hook.client.CheckInReply.BackupOrders;
import slotwise.hook.common.HookException;
import slotwise.hook.common.Log;
import slotwise.hook.flink.BatchJob;
import slotwise.hook.flink.JobSlots;
import slotwise.hook.flink.RunningJob;

/**
 * Lets the service, instead of Flink's slow task detector, choose which tasks get a backup. Each
 * check-in leaves its orders here, and a JobMaster picks them up at its detector's next round.
 */
public final class BackupController {
  /** When the orders are older than this, Flink's detector decides again. */
  private static final Duration MAX_ORDER_AGE = Duration.ofSeconds(10);

  private final Map<String, RunningJob> jobs;
  private final Map<String, Backup> backups = new ConcurrentHashMap<>();
  private final Map<String, Integer> finishedTasks = new ConcurrentHashMap<>();
  private final Map<String, Integer> failedTasks = new ConcurrentHashMap<>();

  /** Null while the service has backups turned off. */
  private volatile BackupOrders latestOrders;

  public BackupController(Map<String, RunningJob> jobs) {
    this.jobs = jobs;
  }

  public boolean hasBackupsToReport() {
    return !backups.isEmpty();
  }

  public void addReportTo(CheckIn message) throws InterruptedException {
    if (latestOrders != null) {
      addBatchJobsTo(message);
    }
    backups.values().forEach(backup -> message.backups.add(backup.report()));
    drain(finishedTasks, message.finishedTasks);
    drain(failedTasks, message.failedTasks);
  }

  /** Takes the new orders, and forgets the backups whose end the service has now been told. */
  public void follow(CheckInReply reply, CheckIn sent) {
    latestOrders = reply.backups;
    for (BackupReport report : sent.backups) {
      if (!report.stage.equals(Backup.RUNNING)) {
        backups.remove(report.id);
      }
    }
  }

  public void countEndedTask(Execution attempt) {
    TaskManagerLocation location = attempt.getAssignedResourceLocation();
    if (latestOrders != null && location != null) {
      var counts = attempt.getState() == ExecutionState.FINISHED ? finishedTasks : failedTasks;
      counts.merge(location.getResourceID().getResourceIdString(), 1, Integer::sum);
    }
  }

  /** Returns the tasks to back up. It runs on the JobMaster's thread, and never blocks. */
  public Map<ExecutionVertexID, Collection<ExecutionAttemptID>> slowTasks(
      Object handler, Map<ExecutionVertexID, Collection<ExecutionAttemptID>> detected) {
    BackupOrders orders = latestOrders;
    if (orders == null || System.nanoTime() - orders.receivedNanos > MAX_ORDER_AGE.toNanos()) {
      return detected;
    }
    for (RunningJob job : jobs.values()) {
      Optional<BatchJob> batch = job.asBatchJob().filter(one -> one.hasHandler(handler));
      if (batch.isPresent()) {
        var slow = new HashMap<>(detected);
        slow.keySet()
            .removeIf(task -> orders.judged.contains(job.id + "/" + task.getJobVertexId()));
        for (Execution attempt : beginBackups(batch.get(), orders.start)) {
          slow.put(attempt.getVertex().getID(), List.of(attempt.getAttemptId()));
        }
        return slow;
      }
    }
    return detected;
  }

  /** Returns the slow attempts of this job that get a backup now. */
  private List<Execution> beginBackups(BatchJob batch, List<BackupOrder> orders) {
    List<Execution> attempts = new ArrayList<>();
    List<String> targets = new ArrayList<>();
    for (BackupOrder order : orders) {
      if (!order.job.equals(batch.job.id) || backups.containsKey(order.id)) {
        continue;
      }
      Backup backup = new Backup(order.id);
      backups.put(order.id, backup);
      try {
        attempts.add(backup.begin(batch, order));
        targets.add(order.taskManager);
        Log.info("Slotwise starts backup " + order.id);
      } catch (RuntimeException obstacle) {
        backup.refuse(Log.describe(obstacle));
      }
    }
    if (!targets.isEmpty()) {
      keepIdleSlotsOnlyOn(targets, batch.job.slots());
    }
    return attempts;
  }

  /** Flink would put a backup in any idle slot of its job, and never ask for an ordering. */
  private static void keepIdleSlotsOnlyOn(List<String> targets, JobSlots slots) {
    List<SlotInfo> others = new ArrayList<>();
    for (SlotInfo slot : slots.unused()) {
      boolean isTarget = targets.remove(JobSlots.taskManagerOf(slot));
      if (!isTarget) {
        others.add(slot);
      }
    }
    slots.release(others, new Exception("Slotwise wants a backup elsewhere"));
  }

  private void addBatchJobsTo(CheckIn message) throws InterruptedException {
    for (RunningJob job : jobs.values()) {
      try {
        Optional<BatchJob> batch = job.asBatchJob();
        if (batch.isPresent()) {
          message.batchJobs.add(job.onMainThread(batch.get()::report).get(1, SECONDS));
        }
      } catch (ExecutionException | TimeoutException | HookException failure) {
        Log.debug("Slotwise could not describe a batch job: " + Log.describe(failure));
      }
    }
  }

  private static void drain(Map<String, Integer> from, Map<String, Integer> to) {
    for (String taskManager : Set.copyOf(from.keySet())) {
      to.put(taskManager, from.remove(taskManager));
    }
  }
}
