package slotwise.hook.flink;

import java.util.Optional;
import org.apache.flink.runtime.execution.ExecutionState;
import org.apache.flink.runtime.executiongraph.ExecutionGraph;
import org.apache.flink.runtime.executiongraph.ExecutionJobVertex;
import org.apache.flink.runtime.executiongraph.ExecutionVertex;
import org.apache.flink.runtime.jobgraph.JobVertexID;
import org.apache.flink.runtime.scheduler.SchedulerNG;
import org.apache.flink.runtime.scheduler.adaptivebatch.AdaptiveBatchScheduler;
import org.apache.flink.runtime.scheduler.slowtaskdetector.SlowTaskDetectorListener;
import slotwise.hook.client.CheckIn.BatchJobReport;
import slotwise.hook.client.CheckIn.StageReport;
import slotwise.hook.common.HookException;

/** A job that runs under Flink's speculative execution. Use it on the JobMaster's thread. */
public final class BatchJob {
  public final RunningJob job;
  private final Object speculationHandler;
  private final ExecutionGraph graph;

  private BatchJob(RunningJob job, SchedulerNG scheduler, Object speculationHandler) {
    this.job = job;
    this.speculationHandler = speculationHandler;
    graph = Reflection.field(scheduler, "executionGraph", ExecutionGraph.class);
  }

  static Optional<BatchJob> of(RunningJob job, SchedulerNG scheduler) {
    return Optional.of(scheduler)
        .filter(AdaptiveBatchScheduler.class::isInstance)
        .map(batch -> Reflection.field(batch, "speculativeExecutionHandler", Object.class))
        .filter(SlowTaskDetectorListener.class::isInstance)
        .map(handler -> new BatchJob(job, scheduler, handler));
  }

  public boolean hasHandler(Object handler) {
    return speculationHandler == handler;
  }

  /** What Flink's REST API does not tell: the size of each task's input, and the idle slots. */
  public BatchJobReport report() {
    BatchJobReport report = new BatchJobReport();
    report.id = job.id;
    for (ExecutionJobVertex vertex : graph.getAllVertices().values()) {
      if (vertex.isInitialized() && vertex.getAggregateState() == ExecutionState.RUNNING) {
        report.stages.add(stageReport(vertex));
      }
    }
    report.idleSlots = job.slots().unusedLocations();
    return report;
  }

  private static StageReport stageReport(ExecutionJobVertex vertex) {
    StageReport stage = new StageReport();
    stage.vertex = vertex.getJobVertexId().toString();
    stage.takesBackups = vertex.getJobVertex().isSupportsConcurrentExecutionAttempts();
    for (ExecutionVertex task : vertex.getTaskVertices()) {
      stage.inputBytes.add(task.getInputBytes());
    }
    return stage;
  }

  public ExecutionVertex task(String vertexId, int subtask) {
    ExecutionJobVertex vertex = graph.getJobVertex(JobVertexID.fromHexString(vertexId));
    if (vertex == null || subtask < 0 || subtask >= vertex.getTaskVertices().length) {
      throw new HookException("the job has no such task");
    }
    return vertex.getTaskVertices()[subtask];
  }
}
