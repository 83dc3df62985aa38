package slotwise.hook.flink;

import java.util.concurrent.CompletableFuture;
import org.apache.flink.runtime.checkpoint.CheckpointCoordinator;
import org.apache.flink.runtime.checkpoint.CheckpointException;
import org.apache.flink.runtime.checkpoint.CheckpointFailureReason;
import org.apache.flink.runtime.checkpoint.CheckpointProperties;
import org.apache.flink.runtime.checkpoint.PendingCheckpoint;

/**
 * The checkpoints that moves take of one job. Flink fails a job whose checkpoint fails, so ours are
 * told from the job's by the identity of their properties. A subclass would be simpler, but Flink
 * stores the properties, and could then not recover without the hook.
 */
public final class OwnCheckpoints {
  private volatile CheckpointProperties properties;

  CompletableFuture<?> trigger(CheckpointCoordinator coordinator) {
    if (properties == null) {
      properties =
          copyOf(Reflection.field(coordinator, "checkpointProperties", CheckpointProperties.class));
    }
    String location = null;
    boolean isPeriodic = false;
    return Reflection.call(
        coordinator,
        CheckpointCoordinator.class,
        "triggerCheckpointFromCheckpointThread",
        CompletableFuture.class,
        properties,
        location,
        isPeriodic);
  }

  /** Takes a pending checkpoint, or the properties of one. Any thread may call this. */
  boolean include(Object checkpoint) {
    return properties != null && propertiesOf(checkpoint) == properties;
  }

  static CheckpointProperties propertiesOf(Object checkpoint) {
    return checkpoint instanceof PendingCheckpoint
        ? Reflection.field(checkpoint, "props", CheckpointProperties.class)
        : (CheckpointProperties) checkpoint;
  }

  /** Returns the failure under a reason that Flink does not count against the job. */
  public static CheckpointException uncounted(Throwable failure) {
    return new CheckpointException(CheckpointFailureReason.TRIGGER_CHECKPOINT_FAILURE, failure);
  }

  private static CheckpointProperties copyOf(CheckpointProperties configured) {
    return new CheckpointProperties(
        flag(configured, "forced"),
        configured.getCheckpointType(),
        flag(configured, "discardSubsumed"),
        flag(configured, "discardFinished"),
        flag(configured, "discardCancelled"),
        flag(configured, "discardFailed"),
        flag(configured, "discardSuspended"),
        configured.isUnclaimed());
  }

  private static boolean flag(CheckpointProperties properties, String name) {
    return Reflection.field(properties, name, Boolean.class);
  }
}
