package slotwise.hook.flink;

import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.runtime.checkpoint.CompletedCheckpointStats;
import org.apache.flink.runtime.checkpoint.SubtaskStateStats;
import org.apache.flink.runtime.checkpoint.TaskStateStats;
import org.apache.flink.runtime.clusterframework.types.AllocationID;
import org.apache.flink.runtime.execution.ExecutionState;
import org.apache.flink.runtime.executiongraph.Execution;
import org.apache.flink.runtime.executiongraph.ExecutionGraph;
import org.apache.flink.runtime.executiongraph.ExecutionJobVertex;
import org.apache.flink.runtime.instance.SlotSharingGroupId;
import org.apache.flink.runtime.scheduler.strategy.ExecutionVertexID;
import slotwise.hook.client.Layout;
import slotwise.hook.common.HookException;

/** The attempts that a job had at a moment when all of them were running or finished. */
public final class Deployment {
  private final ExecutionGraph graph;
  private final List<Execution> attempts = new ArrayList<>();

  Deployment(ExecutionGraph graph) {
    this.graph = graph;
    graph
        .getAllExecutionVertices()
        .forEach(task -> attempts.add(task.getCurrentExecutionAttempt()));
  }

  /** A restart runs the finished subtasks again, so this may be more than the job holds. */
  int slotsForARestart() {
    Map<SlotSharingGroupId, Integer> byGroup = new HashMap<>();
    for (ExecutionJobVertex vertex : graph.getVerticesTopologically()) {
      SlotSharingGroupId group = vertex.getSlotSharingGroup().getSlotSharingGroupId();
      byGroup.merge(group, vertex.getParallelism(), Math::max);
    }
    return byGroup.values().stream().mapToInt(Integer::intValue).sum();
  }

  /** Throws if a subtask has finished, since it then has no slot. */
  public Layout layout() {
    Map<AllocationID, Seating.Seat> seats = new HashMap<>();
    for (Execution attempt : attempts) {
      if (attempt.getState() != ExecutionState.RUNNING) {
        throw new HookException("some of the job's subtasks have finished");
      }
      Seating.Seat seat =
          seats.computeIfAbsent(
              attempt.getAssignedAllocationID(),
              id -> new Seating.Seat(id, attempt.getAssignedResourceLocation(), new HashSet<>()));
      seat.subtasks.add(attempt.getVertex().getID());
    }
    return new Seating(graph, seats.values()).describe();
  }

  /** Completes on the JobMaster's thread, once all attempts in these slots have given them up. */
  public CompletableFuture<Void> whenGoneFrom(Collection<AllocationID> slots) {
    return CompletableFuture.allOf(
        attempts.stream()
            .filter(attempt -> slots.contains(attempt.getAssignedAllocationID()))
            .map(Execution::getReleaseFuture)
            .toArray(CompletableFuture<?>[]::new));
  }

  /** How often the most restarted subtask was restarted since the earlier deployment. */
  public int restartsSince(Deployment earlier) {
    Map<ExecutionVertexID, Integer> before = new HashMap<>();
    earlier.attempts.forEach(one -> before.put(one.getVertex().getID(), one.getAttemptNumber()));
    int most = 0;
    for (Execution attempt : attempts) {
      int number = attempt.getAttemptNumber();
      most = Math.max(most, number - before.getOrDefault(attempt.getVertex().getID(), number));
    }
    return most;
  }

  /** The longest that a restarted subtask took to deploy and restore. It is 0 if none restarted. */
  public long lastRestoreMillis() {
    long longest = 0;
    for (Execution attempt : attempts) {
      long began = attempt.getStateTimestamp(ExecutionState.DEPLOYING);
      long ended = attempt.getStateTimestamp(ExecutionState.RUNNING);
      if (attempt.getAttemptNumber() > 0 && began > 0) {
        longest = Math.max(longest, ended - began);
      }
    }
    return longest;
  }

  public long lastCheckpointId() {
    CompletedCheckpointStats last = lastCheckpoint();
    return last == null ? 0 : last.getCheckpointId();
  }

  /** By TaskManager id, its subtasks' part of the last checkpoint. */
  public Map<String, Long> stateBytes() {
    Map<String, Long> bytes = new HashMap<>();
    CompletedCheckpointStats last = lastCheckpoint();
    for (Execution attempt : attempts) {
      if (last != null && attempt.getState() == ExecutionState.RUNNING) {
        String taskManager =
            attempt.getAssignedResourceLocation().getResourceID().getResourceIdString();
        bytes.merge(taskManager, stateBytesOf(attempt, last), Long::sum);
      }
    }
    return bytes;
  }

  private static long stateBytesOf(Execution attempt, CompletedCheckpointStats checkpoint) {
    TaskStateStats vertex = checkpoint.getTaskStateStats(attempt.getVertex().getJobvertexId());
    if (vertex == null) {
      return 0;
    }
    SubtaskStateStats subtask = vertex.getSubtaskStats()[attempt.getParallelSubtaskIndex()];
    return subtask == null ? 0 : subtask.getStateSize();
  }

  /** It is null if there is none, or if it is from before a rescale. */
  private CompletedCheckpointStats lastCheckpoint() {
    CompletedCheckpointStats last =
        graph.getCheckpointStatsSnapshot().getHistory().getLatestCompletedCheckpoint();
    return last != null && fitsTheGraph(last) ? last : null;
  }

  private boolean fitsTheGraph(CompletedCheckpointStats checkpoint) {
    for (TaskStateStats vertex : checkpoint.getAllTaskStateStats()) {
      ExecutionJobVertex running = graph.getJobVertex(vertex.getJobVertexId());
      if (running == null || running.getParallelism() != vertex.getNumberOfSubtasks()) {
        return false;
      }
    }
    return true;
  }
}
