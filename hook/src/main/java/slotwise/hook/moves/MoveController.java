package slotwise.hook.moves;

import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeoutException;
import org.apache.flink.api.common.JobID;
import org.apache.flink.runtime.blocklist.BlockedTaskManagerChecker;
import slotwise.hook.client.Assignments;
import slotwise.hook.client.CheckIn;
import slotwise.hook.client.CheckIn.Inspection;
import slotwise.hook.client.CheckInReply;
import slotwise.hook.client.CheckInReply.MoveOrder;
import slotwise.hook.common.HookConfig;
import slotwise.hook.common.Log;
import slotwise.hook.flink.Deployment;
import slotwise.hook.flink.RunningJob;

/** Runs the moves that the service orders, one at a time, and reports which jobs could move. */
public final class MoveController {
  private final HookConfig config;
  private final Map<String, RunningJob> jobs;
  private final Assignments assignments;
  private volatile List<String> jobsToInspect = List.of();

  /** Null until the first move. It is kept after it ends, so a repeated order starts nothing. */
  private volatile Move latest;

  public MoveController(HookConfig config, Map<String, RunningJob> jobs, Assignments assignments) {
    this.config = config;
    this.jobs = jobs;
    this.assignments = assignments;
  }

  public void addReportTo(CheckIn message) throws InterruptedException {
    for (String id : jobsToInspect) {
      RunningJob job = jobs.get(id);
      if (job != null) {
        message.jobs.add(inspect(job));
      }
    }
    Move move = latest;
    message.move = move == null ? null : move.report();
  }

  public void follow(CheckInReply reply) {
    jobsToInspect = reply.inspect;
    MoveOrder order = reply.move;
    Move move = latest;
    if (move != null && order != null && move.order.id.equals(order.id)) {
      if (order.restart) {
        move.allowRestart();
      }
    } else if (move != null && !move.hasEnded()) {
      move.giveUp("the service withdrew it");
    } else if (order != null) {
      latest = begin(order);
    }
  }

  public void tick() {
    Move move = latest;
    if (move == null || move.hasEnded()) {
      return;
    }
    if (move.belongsTo(jobs.get(move.order.job))) {
      move.tick();
    } else {
      move.abandon("the job has ended, or its JobMaster was replaced");
    }
  }

  public void stop() {
    Move move = latest;
    if (move != null && !move.hasEnded()) {
      move.giveUp("the hook was turned off");
      move.tick();
    }
  }

  /** Hides TaskManagers from a move's job, since Flink starts a new one only if it sees no room. */
  public BlockedTaskManagerChecker blocklist(
      Set<JobID> asking, BlockedTaskManagerChecker original) {
    Move move = latest;
    if (move == null
        || !move.isAskingForSlots()
        || !asking.stream().allMatch(job -> job.toString().equals(move.order.job))) {
      return original;
    }
    return tm ->
        move.order.hide.contains(tm.getResourceIdString()) || original.isBlockedTaskManager(tm);
  }

  /** Gives up a move whose spare slots another job needs, and returns whether there was one. */
  public boolean yieldSpareSlotsTo(Set<String> jobsLeftShort) {
    Move move = latest;
    if (move == null
        || !move.mayHoldSpareSlots()
        || Set.of(move.order.job).containsAll(jobsLeftShort)) {
      return false;
    }
    move.giveUp("another job needs the slots");
    return true;
  }

  /** Whether these are the slots of a job that a move is restarting. None of them may expire. */
  public boolean isRestartingJobOf(Object slotPool) {
    Move move = latest;
    return move != null && move.isRestartingJobOf(slotPool);
  }

  private Move begin(MoveOrder order) {
    RunningJob job = jobs.get(order.job);
    Move move = new Move(order, job, assignments);
    if (!config.allowsMoves) {
      move.abandon(HookConfig.OPTED_OUT);
    } else if (job == null || order.restart) {
      move.abandon("this JobManager does not run the job, or did not prepare the move");
    } else {
      Log.info("Slotwise began move " + order.id);
    }
    return move;
  }

  private Inspection inspect(RunningJob job) throws InterruptedException {
    try {
      return job.onMainThread(() -> describe(job)).get(1, SECONDS);
    } catch (ExecutionException obstacle) {
      return obstructed(job, Log.describe(obstacle));
    } catch (TimeoutException busy) {
      return obstructed(job, "the JobMaster is too busy to answer");
    }
  }

  /** Throws with the reason if the job cannot move now. */
  private Inspection describe(RunningJob job) {
    job.requireRestartable();
    Deployment deployment = job.deployment();
    Inspection inspection = obstructed(job, config.allowsMoves ? "" : HookConfig.OPTED_OUT);
    inspection.stateBytes = deployment.stateBytes();
    inspection.restoreMillis = deployment.lastRestoreMillis();
    inspection.recoversLocally = config.recoversLocally;
    inspection.takesAssignments = job.takesAssignments();
    return inspection;
  }

  private static Inspection obstructed(RunningJob job, String obstacle) {
    Inspection inspection = new Inspection();
    inspection.id = job.id;
    inspection.obstacle = obstacle;
    return inspection;
  }
}
