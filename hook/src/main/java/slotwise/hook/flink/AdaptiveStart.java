package slotwise.hook.flink;

import static java.util.concurrent.CompletableFuture.completedFuture;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.runtime.executiongraph.ExecutionGraph;
import org.apache.flink.runtime.jobmaster.SlotInfo;
import org.apache.flink.runtime.scheduler.adaptive.JobSchedulingPlan;
import org.apache.flink.runtime.scheduler.strategy.ExecutionVertexID;
import slotwise.hook.common.Log;

/**
 * The adaptive scheduler picks slots, builds the job's graph in the background, and only then
 * reserves them. An assignment is applied just before that last step.
 */
final class AdaptiveStart implements PendingStart {
  private final RunningJob job;
  private final CompletableFuture<?> graphWithSlots;

  AdaptiveStart(RunningJob job, Object graphWithSlots) {
    this.job = job;
    this.graphWithSlots = (CompletableFuture<?>) graphWithSlots;
  }

  @Override
  public Object advisedBy(Advisor advisor) {
    return graphWithSlots.thenCompose(built -> reseat(built, advisor).thenApply(done -> built));
  }

  /** The result never fails. */
  private CompletableFuture<Void> reseat(Object built, Advisor advisor) {
    return completedFuture(built)
        .thenApply(this::seatingOf)
        .thenCompose(
            seating -> seating.map(one -> follow(advisor, one)).orElse(completedFuture(null)))
        .exceptionally(
            cause -> {
              Log.warn("Slotwise left the subtasks to Flink: " + Log.describe(cause));
              return null;
            });
  }

  private static CompletableFuture<Void> follow(Advisor advisor, Seating seating) {
    return advisor.advise(seating.describe()).thenAccept(plan -> plan.ifPresent(seating::reseat));
  }

  @SuppressWarnings("unchecked")
  private Optional<Seating> seatingOf(Object built) {
    ExecutionGraph graph = Reflection.field(built, "executionGraph", ExecutionGraph.class);
    if (!Seating.hasSlotsOfOneSize(graph)) {
      return Optional.empty();
    }
    JobSchedulingPlan plan = Reflection.field(built, "jobSchedulingPlan", JobSchedulingPlan.class);
    List<Seating.Seat> seats = new ArrayList<>();
    for (JobSchedulingPlan.SlotAssignment assignment : plan.getSlotAssignments()) {
      SlotInfo slot = assignment.getSlotInfo();
      Set<ExecutionVertexID> subtasks =
          Reflection.field(assignment.getTarget(), "containedExecutionVertices", HashSet.class);
      seats.add(new Seating.Seat(slot.getAllocationId(), slot.getTaskManagerLocation(), subtasks));
    }
    job.noteThatItTakesAssignments();
    return Optional.of(new Seating(graph, seats));
  }
}
