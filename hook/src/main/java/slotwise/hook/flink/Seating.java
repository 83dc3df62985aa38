package slotwise.hook.flink;

import static java.util.Comparator.comparing;

import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.flink.runtime.clusterframework.types.AllocationID;
import org.apache.flink.runtime.clusterframework.types.ResourceProfile;
import org.apache.flink.runtime.executiongraph.ExecutionGraph;
import org.apache.flink.runtime.executiongraph.ExecutionJobVertex;
import org.apache.flink.runtime.jobgraph.JobEdge;
import org.apache.flink.runtime.jobgraph.JobVertex;
import org.apache.flink.runtime.scheduler.strategy.ExecutionVertexID;
import org.apache.flink.runtime.taskmanager.TaskManagerLocation;
import slotwise.hook.client.Layout;

/** A job's slots, each with the set of its subtasks. */
final class Seating {
  private final ExecutionGraph graph;

  /** In an order that depends on the slots alone, so that an assignment outlives a restart. */
  private final List<Seat> seats;

  /** One slot. Its set of subtasks may be Flink's own, which {@link #reseat} then changes. */
  static final class Seat {
    final AllocationID allocation;
    final TaskManagerLocation location;
    final Set<ExecutionVertexID> subtasks;

    Seat(AllocationID allocation, TaskManagerLocation location, Set<ExecutionVertexID> subtasks) {
      this.allocation = allocation;
      this.location = location;
      this.subtasks = subtasks;
    }

    private String taskManager() {
      return location.getResourceID().getResourceIdString();
    }
  }

  Seating(ExecutionGraph graph, Collection<Seat> seats) {
    this.graph = graph;
    this.seats = new ArrayList<>(seats);
    this.seats.sort(comparing(Seat::taskManager).thenComparing(seat -> seat.allocation));
  }

  /** Whether any of the job's slots could run any of its subtasks. */
  static boolean hasSlotsOfOneSize(ExecutionGraph graph) {
    for (ExecutionJobVertex vertex : graph.getVerticesTopologically()) {
      if (!ResourceProfile.UNKNOWN.equals(vertex.getSlotSharingGroup().getResourceProfile())) {
        return false;
      }
    }
    return true;
  }

  Layout describe() {
    Layout layout = new Layout();
    layout.job = graph.getJobID().toString();
    layout.jobName = graph.getJobName();
    Map<ExecutionVertexID, Integer> positions = new HashMap<>();
    for (Seat seat : seats) {
      seat.subtasks.forEach(subtask -> positions.put(subtask, layout.slots.size()));
      Layout.Slot slot = new Layout.Slot();
      slot.taskManager = seat.taskManager();
      // A host name might take a lookup, which Flink's thread must not wait for.
      slot.host = seat.location.address().getHostAddress();
      layout.slots.add(slot);
    }
    for (ExecutionJobVertex vertex : graph.getVerticesTopologically()) {
      layout.vertices.add(describe(vertex, positions));
    }
    return layout;
  }

  private Layout.Vertex describe(
      ExecutionJobVertex vertex, Map<ExecutionVertexID, Integer> positions) {
    Layout.Vertex described = new Layout.Vertex();
    described.id = vertex.getJobVertexId().toString();
    described.sharingGroup = vertex.getSlotSharingGroup().getSlotSharingGroupId().toString();
    if (vertex.getCoLocationGroup() != null) {
      described.coLocation = vertex.getCoLocationGroup().getId().toString();
    }
    described.slots = new int[vertex.getParallelism()];
    for (int index = 0; index < described.slots.length; index++) {
      described.slots[index] = positions.get(new ExecutionVertexID(vertex.getJobVertexId(), index));
    }
    for (JobEdge input : vertex.getJobVertex().getInputs()) {
      JobVertex source = input.getSource().getProducer();
      // A rescale can leave the ends of a forward edge with different parallelisms.
      boolean isOneToOne =
          graph.getJobVertex(source.getID()).getParallelism() == vertex.getParallelism();
      String id = source.getID().toString();
      if (input.isForward() && isOneToOne && !described.forwardFrom.contains(id)) {
        described.forwardFrom.add(id);
      }
      if ("HASH".equals(input.getShipStrategyName())) {
        described.keyGroups = vertex.getMaxParallelism();
      }
    }
    return described;
  }

  /** Takes a legal assignment for what {@link #describe} gave, and returns each subtask's seat. */
  Map<ExecutionVertexID, Seat> reseat(Map<String, int[]> assigned) {
    Map<ExecutionVertexID, Seat> planned = new HashMap<>();
    for (Seat seat : seats) {
      for (ExecutionVertexID subtask : seat.subtasks) {
        int[] positions = assigned.get(subtask.getJobVertexId().toString());
        planned.put(subtask, seats.get(positions[subtask.getSubtaskIndex()]));
      }
    }
    // Nothing from here on can fail, so Flink's sets are changed wholly or not at all.
    seats.forEach(seat -> seat.subtasks.clear());
    planned.forEach((subtask, seat) -> seat.subtasks.add(subtask));
    return planned;
  }
}
