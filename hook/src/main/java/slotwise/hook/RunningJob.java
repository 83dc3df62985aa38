package slotwise.hook;

import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Supplier;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.core.execution.CheckpointType;
import org.apache.flink.runtime.checkpoint.CheckpointCoordinator;
import org.apache.flink.runtime.checkpoint.CheckpointProperties;
import org.apache.flink.runtime.checkpoint.CompletedCheckpoint;
import org.apache.flink.runtime.checkpoint.CompletedCheckpointStats;
import org.apache.flink.runtime.execution.ExecutionState;
import org.apache.flink.runtime.executiongraph.ExecutionGraph;
import org.apache.flink.runtime.executiongraph.ExecutionJobVertex;
import org.apache.flink.runtime.executiongraph.ExecutionVertex;
import org.apache.flink.runtime.jobgraph.JobResourceRequirements;
import org.apache.flink.runtime.jobmaster.JobMaster;
import org.apache.flink.runtime.rpc.RpcEndpoint;
import org.apache.flink.runtime.scheduler.SchedulerNG;
import org.apache.flink.runtime.scheduler.adaptive.AdaptiveScheduler;

/** One job's JobMaster. All but {@link #onItsThread} must be called on that thread. */
final class RunningJob {
  private static final String NOT_AT_WORK = "the job is starting, restarting or stopping";

  final String id;
  private final JobMaster master;
  private final SchedulerNG scheduler;
  private final Executor mainThread;

  RunningJob(JobMaster master) {
    this.master = master;
    Object metrics = Internals.field(master, "jobManagerJobMetricGroup", Object.class);
    id = Internals.field(metrics, "jobId", Object.class).toString();
    scheduler = Internals.field(master, "schedulerNG", SchedulerNG.class);
    mainThread = Internals.call(master, RpcEndpoint.class, "getMainThreadExecutor", Executor.class);
  }

  boolean isRunBy(Object other) {
    return master == other;
  }

  /** The future never completes if the JobMaster has stopped. It takes whatever is thrown. */
  <T> CompletableFuture<T> onItsThread(Supplier<T> work) {
    return CompletableFuture.supplyAsync(work, mainThread);
  }

  /** Any thread may call this. */
  Optional<BatchJob> asBatchJob() {
    return BatchJob.of(this, scheduler);
  }

  JobSlots slots() {
    return new JobSlots(master, scheduler);
  }

  /** Throws with the reason unless a restart now would be safe, and nobody else's business. */
  void requireRestartable() {
    ExecutionGraph graph = graphAtWork().orElseThrow(() -> new HookException(NOT_AT_WORK));
    if (!HookConfig.allowsMoves(graph.getJobConfiguration().toMap())) {
      throw new HookException(HookConfig.OPTED_OUT);
    }
    CheckpointCoordinator checkpoints = graph.getCheckpointCoordinator();
    if (checkpoints == null || !checkpoints.isPeriodicCheckpointingConfigured()) {
      throw new HookException("the job takes no checkpoints, so a restart would lose its state");
    }
    // Flink stops periodic checkpoints for a stop-with-savepoint.
    if (!checkpoints.isPeriodicCheckpointingStarted()
        || checkpoints.getPendingCheckpoints().values().stream()
            .map(pending -> Internals.field(pending, "props", CheckpointProperties.class))
            .anyMatch(CheckpointProperties::isSavepoint)) {
      throw new HookException("the job is taking a savepoint");
    }
    if (isAdaptive() && wantsAnotherParallelism(graph)) {
      throw new HookException(JobSlots.RESCALING);
    }
    Object owner =
        isAdaptive()
            ? scheduler
            : Internals.field(scheduler, "executionFailureHandler", Object.class);
    RestartAllowance.require(
        Internals.field(owner, "restartBackoffTimeStrategy", Object.class),
        System.currentTimeMillis());
  }

  boolean isAtWork() {
    return graphAtWork().isPresent();
  }

  long lastCheckpointBytes() {
    return lastCheckpoint().map(CompletedCheckpointStats::getStateSize).orElse(0L);
  }

  long lastCheckpointId() {
    return lastCheckpoint().map(CompletedCheckpointStats::getCheckpointId).orElse(0L);
  }

  private Optional<CompletedCheckpointStats> lastCheckpoint() {
    return graphAtWork()
        .map(ExecutionGraph::getCheckpointStatsSnapshot)
        .map(stats -> stats.getHistory().getLatestCompletedCheckpoint());
  }

  CompletableFuture<CompletedCheckpoint> checkpoint() {
    return scheduler.triggerCheckpoint(CheckpointType.CONFIGURED);
  }

  /** One failure of the whole job uses one attempt, where each lost slot could use its own. */
  void restart(Exception cause) {
    scheduler.handleGlobalFailure(cause);
  }

  private Optional<ExecutionGraph> graphAtWork() {
    Object owner = isAdaptive() ? Internals.field(scheduler, "state", Object.class) : scheduler;
    if (isAdaptive() && !owner.getClass().getSimpleName().equals("Executing")) {
      return Optional.empty();
    }
    ExecutionGraph graph = Internals.field(owner, "executionGraph", ExecutionGraph.class);
    for (ExecutionVertex task : graph.getAllExecutionVertices()) {
      ExecutionState state = task.getExecutionState();
      if (state != ExecutionState.RUNNING && state != ExecutionState.FINISHED) {
        return Optional.empty();
      }
    }
    return graph.getState() == JobStatus.RUNNING ? Optional.of(graph) : Optional.empty();
  }

  /** The operator's autoscaler sets the bounds, and Flink follows some time later. */
  private boolean wantsAnotherParallelism(ExecutionGraph graph) {
    JobResourceRequirements wanted = scheduler.requestJobResourceRequirements();
    for (ExecutionJobVertex vertex : graph.getVerticesTopologically()) {
      if (wanted.getParallelism(vertex.getJobVertexId()).getUpperBound()
          != vertex.getParallelism()) {
        return true;
      }
    }
    return false;
  }

  private boolean isAdaptive() {
    return scheduler instanceof AdaptiveScheduler;
  }
}
