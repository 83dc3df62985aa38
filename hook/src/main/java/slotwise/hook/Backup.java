package slotwise.hook;

import com.google.gson.JsonObject;
import org.apache.flink.runtime.execution.ExecutionState;
import org.apache.flink.runtime.executiongraph.Execution;
import org.apache.flink.runtime.executiongraph.ExecutionVertex;
import org.apache.flink.runtime.taskmanager.TaskManagerLocation;

/** One backup attempt that the service asked for. Any thread may ask how it stands. */
final class Backup {
  private final String id;
  private volatile Execution original;
  private volatile Execution attempt;
  private volatile String refusal;

  Backup(String id) {
    this.id = id;
  }

  /** Returns the slow attempt, or throws with the reason why it gets no backup. */
  Execution begin(BatchJob batch, CheckIn.BackupOrder order) {
    ExecutionVertex task = batch.task(order.vertex, order.subtask);
    Execution slow = task.getCurrentExecutionAttempt();
    if (slow.getState() != ExecutionState.RUNNING || slow.getAttemptNumber() != order.attempt) {
      throw new HookException("the attempt no longer runs");
    }
    if (task.getCurrentExecutions().size() > 1) {
      throw new HookException("the task has a backup already");
    }
    original = slow;
    // This is queued behind the call in which Flink creates the attempt.
    batch.job.onItsThread(this::findAttempt);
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

  boolean hasEnded() {
    return !stage().equals("running");
  }

  JsonObject report() {
    String stage = stage();
    JsonObject report = new JsonObject();
    report.addProperty("id", id);
    report.addProperty("stage", stage);
    report.addProperty("reason", refusal == null ? "" : refusal);
    TaskManagerLocation location = attempt == null ? null : attempt.getAssignedResourceLocation();
    if (location != null) {
      report.addProperty("taskManager", location.getResourceID().getResourceIdString());
    }
    if (stage.equals("won")) {
      report.addProperty("wastedMillis", millisUntilTheEndOf(attempt, original));
    } else if (stage.equals("lost")) {
      report.addProperty("wastedMillis", millisUntilTheEndOf(original, attempt));
    }
    return report;
  }

  private String stage() {
    if (refusal != null) {
      return "refused";
    }
    if (attempt == null) {
      return "running";
    }
    // Flink marks the winner before it cancels the other, so the end is read first.
    boolean isOver = attempt.getState().isTerminal();
    if (attempt.getState() == ExecutionState.FINISHED) {
      return "won";
    }
    if (original.getState() == ExecutionState.FINISHED) {
      return "lost";
    }
    return isOver ? "failed" : "running";
  }

  private static long millisUntilTheEndOf(Execution winner, Execution loser) {
    long began = loser.getStateTimestamp(ExecutionState.DEPLOYING);
    return began == 0 ? 0 : Math.max(0, winner.getStateTimestamp(ExecutionState.FINISHED) - began);
  }
}
