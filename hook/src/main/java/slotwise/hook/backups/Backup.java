package slotwise.hook.backups;

import org.apache.flink.runtime.execution.ExecutionState;
import org.apache.flink.runtime.executiongraph.Execution;
import org.apache.flink.runtime.executiongraph.ExecutionVertex;
import org.apache.flink.runtime.taskmanager.TaskManagerLocation;
import slotwise.hook.client.CheckIn.BackupReport;
import slotwise.hook.client.CheckInReply.BackupOrder;
import slotwise.hook.common.HookException;
import slotwise.hook.flink.BatchJob;

/** One backup attempt that the service asked for. Any thread may ask for its report. */
final class Backup {
  static final String RUNNING = "running";

  private final String id;
  private volatile Execution original;
  private volatile Execution attempt;
  private volatile String refusal;

  Backup(String id) {
    this.id = id;
  }

  /** Returns the slow attempt, or throws with the reason why it gets no backup. */
  Execution begin(BatchJob batch, BackupOrder order) {
    ExecutionVertex task = batch.task(order.vertex, order.subtask);
    Execution slow = task.getCurrentExecutionAttempt();
    if (slow.getState() != ExecutionState.RUNNING || slow.getAttemptNumber() != order.attempt) {
      throw new HookException("the attempt no longer runs");
    }
    if (task.getCurrentExecutions().size() > 1) {
      throw new HookException("the task has a backup already");
    }
    original = slow;
    // This runs after the current call, in which Flink creates the backup attempt.
    batch.job.onMainThread(this::findAttempt);
    return slow;
  }

  private Void findAttempt() {
    for (Execution current : original.getVertex().getCurrentExecutions()) {
      if (current != original) {
        attempt = current;
      }
    }
    if (attempt == null) {
      refuse("Flink started no backup; see execution.batch.speculative.max-concurrent-executions");
    }
    return null;
  }

  void refuse(String reason) {
    refusal = reason;
  }

  BackupReport report() {
    BackupReport report = new BackupReport();
    report.id = id;
    report.stage = stage();
    report.reason = refusal == null ? "" : refusal;
    TaskManagerLocation location = attempt == null ? null : attempt.getAssignedResourceLocation();
    if (location != null) {
      report.taskManager = location.getResourceID().getResourceIdString();
    }
    if (report.stage.equals("won")) {
      report.wastedMillis = wastedMillis(attempt, original);
    } else if (report.stage.equals("lost")) {
      report.wastedMillis = wastedMillis(original, attempt);
    }
    return report;
  }

  private String stage() {
    if (refusal != null) {
      return "refused";
    }
    if (attempt == null) {
      return RUNNING;
    }
    // Read this first: Flink marks the winner before it cancels the loser, so a backup that
    // lost is never reported as failed.
    boolean isOver = attempt.getState().isTerminal();
    if (attempt.getState() == ExecutionState.FINISHED) {
      return "won";
    }
    if (original.getState() == ExecutionState.FINISHED) {
      return "lost";
    }
    return isOver ? "failed" : RUNNING;
  }

  private static long wastedMillis(Execution winner, Execution loser) {
    long began = loser.getStateTimestamp(ExecutionState.DEPLOYING);
    return began == 0 ? 0 : Math.max(0, winner.getStateTimestamp(ExecutionState.FINISHED) - began);
  }
}
