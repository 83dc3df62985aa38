package slotwise.hook.moves;

import static java.util.stream.Collectors.toList;

import java.time.Duration;
import java.util.List;
import org.apache.flink.runtime.jobmaster.SlotInfo;
import slotwise.hook.client.CheckIn.MoveReport;
import slotwise.hook.client.CheckInReply.MoveOrder;
import slotwise.hook.common.HookException;
import slotwise.hook.common.Log;
import slotwise.hook.flink.JobSlots;
import slotwise.hook.flink.RunningJob;

/**
 * One move: get spare slots, wait for the service to accept them, take a checkpoint, and restart
 * the job once without its old slots. Until the restart, giving up costs the job nothing. Each step
 * runs on the JobMaster's thread and never blocks.
 */
final class Move {
  /** Long enough for a new node and an image pull, or for a checkpoint under back-pressure. */
  private static final Duration STAGE_TIMEOUT = Duration.ofMinutes(5);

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
    private final long enteredNanos = System.nanoTime();

    Progress(Stage stage, String reason, List<String> destinations, long pauseMillis) {
      this.stage = stage;
      this.reason = reason;
      this.destinations = destinations;
      this.pauseMillis = pauseMillis;
    }

    private Duration age() {
      return Duration.ofNanos(System.nanoTime() - enteredNanos);
    }
  }

  final MoveOrder order;
  private final RunningJob job;
  private JobSlots slots;
  private long checkpointBefore;
  private volatile Progress progress = new Progress(Stage.NEW, "", List.of(), 0);
  private volatile boolean mayRestart;
  private volatile String reasonToGiveUp;

  /** The job is null if this JobManager does not run it. */
  Move(MoveOrder order, RunningJob job) {
    this.order = order;
    this.job = job;
  }

  MoveReport report() {
    Progress now = progress;
    MoveReport report = new MoveReport();
    report.id = order.id;
    report.stage = now.stage.wireName;
    report.reason = now.reason;
    report.pauseMillis = now.pauseMillis;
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
    return progress.stage.compareTo(Stage.PREPARING) <= 0 && reasonToGiveUp == null;
  }

  boolean mayHoldSpareSlots() {
    Progress now = progress;
    return now.stage.compareTo(Stage.RESTARTING) < 0 || now.age().compareTo(SLOT_RELEASE_DELAY) < 0;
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
    progress = new Progress(end, reason, List.of(), 0);
  }

  void tick() {
    runStep(this::advance);
  }

  private void advance() {
    switch (progress.stage) {
      case NEW:
        slots = job.slots();
        requireStillWanted();
        slots.requireSettled();
        slots.askForSpare(order.slots);
        enter(Stage.PREPARING);
        break;
      case PREPARING:
        requireStillWanted();
        if (slots.unused().size() >= order.slots) {
          progress = new Progress(Stage.READY, "", destinations(), 0);
        }
        break;
      case READY:
        requireStillWanted();
        if (mayRestart) {
          enter(Stage.CHECKPOINTING);
          checkpointBefore = job.lastCheckpointId();
          job.checkpoint().whenComplete((done, fault) -> runStep(() -> restart(fault)));
        }
        break;
      case CHECKPOINTING:
        requireStillWanted();
        // Any newer checkpoint will do. The move's own may be queued behind a slow periodic one.
        if (job.lastCheckpointId() > checkpointBefore) {
          restart(null);
        }
        break;
      default:
        if (job.isRunning()) {
          long pause = progress.age().toMillis();
          progress = new Progress(Stage.RESTARTED, "", progress.destinations, pause);
          Log.info("Slotwise finished move " + order.id + " after a pause of " + pause + " ms");
        } else if (progress.age().compareTo(STAGE_TIMEOUT) > 0) {
          enter(Stage.RESTARTED); // The service then checks what became of the job.
        }
    }
  }

  private void restart(Throwable checkpointFault) {
    if (progress.stage != Stage.CHECKPOINTING) {
      return;
    }
    if (checkpointFault != null) {
      throw new HookException("the checkpoint failed: " + Log.describe(checkpointFault));
    }
    requireStillWanted();
    slots.requireSettled();
    if (!destinations().equals(progress.destinations)) {
      throw new HookException("the spare slots have changed");
    }
    List<SlotInfo> leaving = slots.on(order.from);
    Exception cause = new Exception("Slotwise moves slots off " + order.from + ": " + order.id);
    enter(Stage.RESTARTING);
    job.restart(cause);
    slots.release(leaving, cause);
    slots.stopAskingForSpare();
  }

  private void requireStillWanted() {
    if (reasonToGiveUp != null) {
      throw new HookException(reasonToGiveUp);
    }
    if (progress.age().compareTo(STAGE_TIMEOUT) > 0) {
      throw new HookException(
          progress.stage == Stage.CHECKPOINTING
              ? "no checkpoint completed in time"
              : "the destination was not ready in time");
    }
    job.requireRestartable();
    int held = slots.on(order.from).size();
    if (held != order.slots) {
      throw new HookException("the job has " + held + " slots on the node, not " + order.slots);
    }
  }

  private List<String> destinations() {
    return slots.unusedLocations().stream().sorted().collect(toList());
  }

  private void enter(Stage stage) {
    progress = new Progress(stage, "", progress.destinations, 0);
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
    Stage reached = progress.stage;
    Log.info("Slotwise gave up move " + order.id + ": " + reason);
    abandon(reason);
    if (slots != null) {
      slots.stopAskingForSpare();
    }
    // A restarting job may be about to use the spare slots. Flink frees any that stay unused.
    if (reached != Stage.NEW && job.isRunning()) {
      slots.release(slots.unused(), new Exception("Slotwise gave up a move: " + reason));
    }
  }
}
