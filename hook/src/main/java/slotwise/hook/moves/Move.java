package slotwise.hook.moves;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.runtime.jobmaster.SlotInfo;
import slotwise.hook.client.Assignments;
import slotwise.hook.client.CheckIn.MoveReport;
import slotwise.hook.client.CheckInReply.MoveOrder;
import slotwise.hook.common.HookException;
import slotwise.hook.common.Log;
import slotwise.hook.flink.Deployment;
import slotwise.hook.flink.JobSlots;
import slotwise.hook.flink.RunningJob;

/**
 * One move: get spare slots, wait for the service to accept them, take a checkpoint, and restart
 * the job once without its old slots. A rebalance gets an assignment in place of spare slots, and
 * gives up none. Until the restart, giving up costs the job nothing. Each step runs on the
 * JobMaster's thread and never blocks.
 */
final class Move {
  /** Long enough for a new node and an image pull, or for a checkpoint under back-pressure. */
  private static final Duration STAGE_TIMEOUT = Duration.ofMinutes(5);

  /** The service answers within seconds. If it is down, the spare slots are not held for long. */
  private static final Duration READY_TIMEOUT = Duration.ofMinutes(1);

  /** Released slots take a moment to reach the ResourceManager. */
  private static final Duration SLOT_RELEASE_DELAY = Duration.ofSeconds(3);

  private enum Stage {
    NEW("preparing"),
    PREPARING("preparing"),
    READY("ready"),
    CHECKPOINTING("restarting"),
    RESTARTING("restarting"),
    RESTARTED("restarted"),
    REFUSED("refused");

    final String wireName;

    Stage(String wireName) {
      this.wireName = wireName;
    }
  }

  /** Immutable, so that other threads always see a stage together with its details. */
  private static final class Progress {
    final Stage stage;
    final String reason;
    final List<String> destinations;
    final long pauseMillis;

    /** Null unless the job was seen to run again. */
    final Integer restarts;

    private final long enteredNanos = System.nanoTime();

    Progress(Stage stage, String reason, List<String> destinations) {
      this(stage, reason, destinations, 0, null);
    }

    Progress(
        Stage stage, String reason, List<String> destinations, long pauseMillis, Integer restarts) {
      this.stage = stage;
      this.reason = reason;
      this.destinations = destinations;
      this.pauseMillis = pauseMillis;
      this.restarts = restarts;
    }

    private Duration age() {
      return Duration.ofNanos(System.nanoTime() - enteredNanos);
    }
  }

  final MoveOrder order;
  private final RunningJob job;
  private final Assignments assignments;
  private volatile CompletableFuture<Void> assignment = CompletableFuture.completedFuture(null);
  private volatile JobSlots slots;
  private Deployment beforeRestart;
  private int slotsToMove;
  private long checkpointBefore;
  private volatile Progress progress = new Progress(Stage.NEW, "", List.of());
  private volatile boolean mayRestart;
  private volatile String reasonToGiveUp;

  /** The job is null if this JobManager does not run it. */
  Move(MoveOrder order, RunningJob job, Assignments assignments) {
    this.order = order;
    this.job = job;
    this.assignments = assignments;
  }

  MoveReport report() {
    Progress now = progress;
    MoveReport report = new MoveReport();
    report.id = order.id;
    report.stage = now.stage.wireName;
    report.reason = now.reason;
    report.pauseMillis = now.pauseMillis;
    report.restarts = now.restarts;
    report.taskManagers = now.destinations;
    return report;
  }

  boolean belongsTo(RunningJob other) {
    return job == other;
  }

  boolean hasEnded() {
    return progress.stage.compareTo(Stage.RESTARTED) >= 0;
  }

  boolean isAskingForSlots() {
    return !order.rebalance
        && progress.stage.compareTo(Stage.PREPARING) <= 0
        && reasonToGiveUp == null;
  }

  boolean mayHoldSpareSlots() {
    if (order.rebalance) {
      return false;
    }
    Progress now = progress;
    return now.stage.compareTo(Stage.RESTARTING) < 0 || now.age().compareTo(SLOT_RELEASE_DELAY) < 0;
  }

  boolean isRestartingJobOf(Object slotPool) {
    return progress.stage == Stage.RESTARTING && slots.areIn(slotPool);
  }

  void allowRestart() {
    mayRestart = true;
  }

  /** Has no effect once the job has been restarted. */
  void giveUp(String reason) {
    reasonToGiveUp = reason;
  }

  /** Ends the move at once and releases nothing, so it needs no JobMaster. */
  void abandon(String reason) {
    // "Refused" promises that the job was not touched, which is untrue once the restart began.
    Stage end = progress.stage == Stage.RESTARTING ? Stage.RESTARTED : Stage.REFUSED;
    progress = new Progress(end, reason, List.of());
    dropAssignment();
  }

  void tick() {
    runStep(this::advance);
  }

  private void advance() {
    switch (progress.stage) {
      case NEW:
        begin();
        break;
      case PREPARING:
        requireStillWanted();
        if (assignment.isDone() && slots.unused().size() >= slotsToMove) {
          assignment.join(); // This throws if there is none.
          progress = new Progress(Stage.READY, "", slots.unusedLocations());
        }
        break;
      case READY:
        requireStillWanted();
        if (mayRestart) {
          enter(Stage.CHECKPOINTING);
          checkpointBefore = job.deployment().lastCheckpointId();
          job.checkpoint().whenComplete((done, fault) -> runStep(() -> restart(fault)));
        }
        break;
      case CHECKPOINTING:
        requireStillWanted();
        // Any newer checkpoint will do. The move's own may be queued behind a slow periodic one.
        if (job.deployment().lastCheckpointId() > checkpointBefore) {
          restart(null);
        }
        break;
      default:
        if (job.isRunning()) {
          finish();
        } else if (progress.age().compareTo(STAGE_TIMEOUT) > 0) {
          abandon("the job did not run again in time"); // The service checks what became of it.
        }
    }
  }

  private void begin() {
    slots = job.slots();
    // The service counts idle slots too, and those need no successor.
    slotsToMove = Math.min(order.slots, slots.inUseOn(order.from).size());
    requireStillWanted();
    slots.giveUpIdle();
    if (order.rebalance) {
      assignment = assignments.fetchAhead(job.deployment().layout());
    } else if (slotsToMove == 0) {
      throw new HookException("the job runs no task on the node, and now holds no slot there");
    } else {
      slots.askForSpare(slotsToMove);
    }
    enter(Stage.PREPARING);
  }

  private void restart(Throwable checkpointFault) {
    if (progress.stage != Stage.CHECKPOINTING) {
      return;
    }
    if (checkpointFault != null) {
      throw new HookException("the checkpoint failed: " + Log.describe(checkpointFault));
    }
    requireStillWanted();
    if (!slots.unusedLocations().equals(progress.destinations)) {
      throw new HookException("the spare slots have changed");
    }
    List<SlotInfo> leaving = slots.inUseOn(order.from);
    String deed = order.rebalance ? "rebalances the subtasks" : "moves slots off " + order.from;
    Exception cause = new Exception("Slotwise " + deed + ": " + order.id);
    beforeRestart = job.deployment();
    CompletableFuture<Void> vacated = beforeRestart.whenGoneFrom(JobSlots.idsOf(leaving));
    slots.stopAskingForSpare();
    enter(Stage.RESTARTING);
    job.restart(cause);
    // Flink takes the tasks of a failed slot for ended, and would start their successors beside
    // them. So they end first. This runs before the restart, which Flink queues on the same thread.
    vacated.thenRun(() -> slots.release(leaving, cause));
  }

  private void finish() {
    long pause = progress.age().toMillis();
    int restarts = job.deployment().restartsSince(beforeRestart);
    progress = new Progress(Stage.RESTARTED, "", slots.newLocations(), pause, restarts);
    dropAssignment();
    Log.info("Slotwise finished move " + order.id + " after a pause of " + pause + " ms");
  }

  /** Keeps a later restart from following an assignment that nobody has weighed since. */
  private void dropAssignment() {
    if (order.rebalance) {
      assignment.thenRun(assignments::dropWhatWasFetchedAhead);
    }
  }

  private void requireStillWanted() {
    if (reasonToGiveUp != null) {
      throw new HookException(reasonToGiveUp);
    }
    if (progress.stage == Stage.READY && progress.age().compareTo(READY_TIMEOUT) > 0) {
      throw new HookException("the service did not accept the spare slots in time");
    }
    if (progress.age().compareTo(STAGE_TIMEOUT) > 0) {
      throw new HookException(
          progress.stage == Stage.CHECKPOINTING
              ? "no checkpoint completed in time"
              : "the destination was not ready in time");
    }
    job.requireRestartable();
    int inUse = slots.inUseOn(order.from).size();
    if (inUse != slotsToMove) {
      throw new HookException("the job uses " + inUse + " slots on the node, not " + slotsToMove);
    }
  }

  private void enter(Stage stage) {
    progress = new Progress(stage, "", progress.destinations);
  }

  private void runStep(Runnable work) {
    job.onMainThread(
        () -> {
          try {
            if (!hasEnded()) {
              work.run();
            }
          } catch (RuntimeException | LinkageError obstacle) {
            refuse(Log.describe(obstacle));
          }
          return null;
        });
  }

  private void refuse(String reason) {
    Log.info("Slotwise gave up move " + order.id + ": " + reason);
    abandon(reason);
    if (slots != null) {
      slots.giveBackSpare(new Exception("Slotwise gave up a move: " + reason));
    }
  }
}
