package slotwise.hook;

import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import java.util.Optional;
import org.apache.flink.runtime.execution.ExecutionState;
import org.apache.flink.runtime.executiongraph.ExecutionGraph;
import org.apache.flink.runtime.executiongraph.ExecutionJobVertex;
import org.apache.flink.runtime.executiongraph.ExecutionVertex;
import org.apache.flink.runtime.jobgraph.JobVertexID;
import org.apache.flink.runtime.scheduler.SchedulerNG;
import org.apache.flink.runtime.scheduler.adaptivebatch.AdaptiveBatchScheduler;
import org.apache.flink.runtime.scheduler.slowtaskdetector.SlowTaskDetectorListener;

/** A job that runs under Flink's speculative execution. Use it on the JobMaster's thread. */
final class BatchJob {
  final RunningJob job;
  private final Object speculation;
  private final ExecutionGraph graph;

  private BatchJob(RunningJob job, SchedulerNG scheduler, Object speculation) {
    this.job = job;
    this.speculation = speculation;
    graph = Internals.field(scheduler, "executionGraph", ExecutionGraph.class);
  }

  static Optional<BatchJob> of(RunningJob job, SchedulerNG scheduler) {
    return Optional.of(scheduler)
        .filter(AdaptiveBatchScheduler.class::isInstance)
        .map(batch -> Internals.field(batch, "speculativeExecutionHandler", Object.class))
        .filter(SlowTaskDetectorListener.class::isInstance)
        .map(speculation -> new BatchJob(job, scheduler, speculation));
  }

  boolean speculatesThrough(Object handler) {
    return speculation == handler;
  }

  /** What Flink's REST API does not tell: the size of each task's input, and the idle slots. */
  JsonObject describe() {
    JsonArray stages = new JsonArray();
    for (ExecutionJobVertex vertex : graph.getAllVertices().values()) {
      if (vertex.isInitialized() && vertex.getAggregateState() == ExecutionState.RUNNING) {
        stages.add(describe(vertex));
      }
    }
    JsonArray idleSlots = new JsonArray();
    job.slots().unused().forEach(slot -> idleSlots.add(JobSlots.taskManagerOf(slot)));
    JsonObject described = new JsonObject();
    described.addProperty("id", job.id);
    described.add("stages", stages);
    described.add("idleSlots", idleSlots);
    return described;
  }

  private static JsonObject describe(ExecutionJobVertex vertex) {
    JsonArray inputBytes = new JsonArray();
    for (ExecutionVertex task : vertex.getTaskVertices()) {
      inputBytes.add(task.getInputBytes());
    }
    JsonObject stage = new JsonObject();
    stage.addProperty("vertex", vertex.getJobVertexId().toString());
    stage.addProperty(
        "takesBackups", vertex.getJobVertex().isSupportsConcurrentExecutionAttempts());
    stage.add("inputBytes", inputBytes);
    return stage;
  }

  ExecutionVertex task(String vertexId, int subtask) {
    ExecutionJobVertex vertex = graph.getJobVertex(JobVertexID.fromHexString(vertexId));
    if (vertex == null || subtask < 0 || subtask >= vertex.getTaskVertices().length) {
      throw new HookException("the job has no such task");
    }
    return vertex.getTaskVertices()[subtask];
  }
}
