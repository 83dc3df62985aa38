package slotwise.hook;

import static java.util.stream.Collectors.toList;

import java.time.Duration;
import java.util.List;
import org.apache.flink.runtime.jobmaster.SlotInfo;

/**
 * One move: get spare slots, wait for the service's word, take a checkpoint, and restart the job
 * once without its old slots. Until that last step, giving up costs the job nothing. Each step runs
 * on the JobMaster's thread, and waits for nothing there.
 */
final class Move {
  /** Long enough for a new node and an image pull, or for a checkpoint under back-pressure. */
  private static final Duration PATIENCE = Duration.ofMinutes(5);

  /** Slots that were given back take a moment to reach the ResourceManager. */
  private static final Duration RETURN_OF_SLOTS = Duration.ofSeconds(3);

  enum Stage {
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

  /** A stage, for other threads to read whole. */
  static final class Progress {
    final Stage stage;
    final String reason;
    final List<String> destinations;
    final long pauseMillis;
    private final long reached = System.nanoTime();

    Progress(Stage stage, String reason, List<String> destinations, long pauseMillis) {
      this.stage = stage;
      this.reason = reason;
      this.destinations = destinations;
      this.pauseMillis = pauseMillis;
    }

    private Duration age() {
      return Duration.ofNanos(System.nanoTime() - reached);
    }
  }

  final CheckIn.Order order;
  private final RunningJob job;
  private JobSlots slots;
  private long checkpointBefore;
  private volatile Progress progress = new Progress(Stage.NEW, "", List.of(), 0);
  private volatile boolean mayRestart;
  private volatile String reasonToGiveUp;

  /** The job is null if this JobManager does not run it. */
  Move(CheckIn.Order order, RunningJob job) {
    this.order = order;
    this.job = job;
  }

  Progress progress() {
    return progress;
  }

  boolean isOf(RunningJob other) {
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
    return now.stage.compareTo(Stage.RESTARTING) < 0 || now.age().compareTo(RETURN_OF_SLOTS) < 0;
  }

  void allowRestart() {
    mayRestart = true;
  }

  /** Has no effect once the job has been restarted. */
  void giveUp(String reason) {
    reasonToGiveUp = reason;
  }

  /** For a move that has no JobMaster to run on, and so holds nothing. */
  void abandon(String reason) {
    // A refusal says that the job was not touched. After its restart, the service checks on it.
    Stage end = progress.stage == Stage.RESTARTING ? Stage.RESTARTED : Stage.REFUSED;
    progress = new Progress(end, reason, List.of(), 0);
  }

  void tick() {
    step(this::advance);
  }

  private void advance() {
    switch (progress.stage) {
      case NEW:
        slots = job.slots();
        requireStillWanted();
        slots.requireSettled();
        slots.askForSpare(order.slots);
        reach(Stage.PREPARING);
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
          reach(Stage.CHECKPOINTING);
          checkpointBefore = job.lastCheckpointId();
          job.checkpoint().whenComplete((done, fault) -> step(() -> restart(fault)));
        }
        break;
      case CHECKPOINTING:
        requireStillWanted();
        // Ours may queue behind a periodic one, which is slow under back-pressure and does as well.
        if (job.lastCheckpointId() > checkpointBefore) {
          restart(null);
        }
        break;
      default:
        if (job.isAtWork()) {
          long pause = progress.age().toMillis();
          progress = new Progress(Stage.RESTARTED, "", progress.destinations, pause);
          Log.info("Slotwise finished move " + order.id + " after a pause of " + pause + " ms");
        } else if (progress.age().compareTo(PATIENCE) > 0) {
          reach(Stage.RESTARTED); // The service's own check then says what became of the job.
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
    reach(Stage.RESTARTING);
    job.restart(cause);
    slots.giveBack(leaving, cause);
    slots.stopAskingForSpare();
  }

  private void requireStillWanted() {
    if (reasonToGiveUp != null) {
      throw new HookException(reasonToGiveUp);
    }
    if (progress.age().compareTo(PATIENCE) > 0) {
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
    return slots.unused().stream().map(JobSlots::taskManagerOf).sorted().collect(toList());
  }

  private void reach(Stage stage) {
    progress = new Progress(stage, "", progress.destinations, 0);
  }

  private void step(Runnable work) {
    job.onItsThread(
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
    // A job that is not at work may be about to use them. Flink frees those that it does not.
    if (reached != Stage.NEW && job.isAtWork()) {
      slots.giveBack(slots.unused(), new Exception("Slotwise gave up a move: " + reason));
    }
  }
}
