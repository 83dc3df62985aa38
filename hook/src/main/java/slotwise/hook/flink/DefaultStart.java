package slotwise.hook.flink;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.runtime.executiongraph.Execution;
import org.apache.flink.runtime.executiongraph.ExecutionAttemptID;
import org.apache.flink.runtime.executiongraph.ExecutionGraph;
import org.apache.flink.runtime.jobmaster.LogicalSlot;
import org.apache.flink.runtime.scheduler.SlotwiseSharedSlots;
import org.apache.flink.runtime.scheduler.strategy.ExecutionVertexID;
import slotwise.hook.common.HookException;
import slotwise.hook.common.Log;

/**
 * The default scheduler groups subtasks before it has slots, and deploys once each subtask has its
 * share of one. This holds the shares back until all are there and the advice has come, and then
 * exchanges them. The slots themselves stay reserved. All of it runs on the JobMaster's thread.
 */
final class DefaultStart implements PendingStart {
  private final RunningJob job;
  private final ExecutionGraph graph;
  private final List<Execution> attempts;

  /** Flink's own maps: the group of each subtask, and the shared slot of each group. */
  private final Map<ExecutionVertexID, Object> groups;

  private final Map<Object, Object> sharedSlots;

  private final Map<ExecutionAttemptID, CompletableFuture<LogicalSlot>> shares;
  private final Map<ExecutionAttemptID, CompletableFuture<LogicalSlot>> promised = new HashMap<>();
  private boolean isHandedOver;

  @SuppressWarnings("unchecked")
  DefaultStart(
      RunningJob job,
      ExecutionGraph graph,
      Object allocator,
      List<Execution> attempts,
      Object result) {
    this.job = job;
    this.graph = graph;
    this.attempts = attempts;
    Object strategy = Reflection.field(allocator, "slotSharingStrategy", Object.class);
    groups = Reflection.field(strategy, "executionSlotSharingGroupMap", HashMap.class);
    sharedSlots = Reflection.field(allocator, "sharedSlots", Map.class);
    shares = SlotwiseSharedSlots.slotsIn(result);
  }

  @Override
  public Object advisedBy(Advisor advisor) {
    shares.keySet().forEach(id -> promised.put(id, new CompletableFuture<>()));
    Object result = SlotwiseSharedSlots.resultOf(promised);
    // Once anything goes wrong, Flink must have the shares at once, to release them.
    attempts.forEach(attempt -> attempt.getTerminalStateFuture().thenRun(this::handOver));
    for (CompletableFuture<LogicalSlot> share : List.copyOf(shares.values())) {
      share.whenComplete((slot, failure) -> handOverIf(failure != null));
    }
    CompletableFuture.allOf(shares.values().toArray(CompletableFuture<?>[]::new))
        .thenRun(() -> followAndHandOver(advisor));
    return result;
  }

  private void followAndHandOver(Advisor advisor) {
    CompletableFuture.completedFuture(advisor)
        .thenCompose(this::follow)
        .whenComplete((done, failure) -> finish(failure));
  }

  private CompletableFuture<Void> follow(Advisor advisor) {
    if (!isIntact()) {
      return CompletableFuture.completedFuture(null);
    }
    Map<Seating.Seat, Object> groupOfSeat = seats();
    Seating seating = new Seating(graph, groupOfSeat.keySet());
    return advisor
        .advise(seating.describe())
        .handleAsync(
            (plan, failure) -> {
              if (failure == null && plan.isPresent() && isIntact()) {
                exchangeShares(seating.reseat(plan.get()), groupOfSeat);
              }
              return null;
            },
            job.mainThread());
  }

  private boolean isIntact() {
    return !isHandedOver && shares.values().stream().allMatch(share -> share.join().isAlive());
  }

  @SuppressWarnings("unchecked")
  private Map<Seating.Seat, Object> seats() {
    Map<Seating.Seat, Object> groupOfSeat = new HashMap<>();
    Set<Object> seen = new HashSet<>();
    for (Map.Entry<ExecutionAttemptID, CompletableFuture<LogicalSlot>> share : shares.entrySet()) {
      Object group = groups.get(share.getKey().getExecutionVertexId());
      if (seen.add(group)) {
        LogicalSlot slot = share.getValue().join();
        Set<ExecutionVertexID> subtasks =
            Reflection.field(group, "executionVertexIds", HashSet.class);
        var seat =
            new Seating.Seat(slot.getAllocationId(), slot.getTaskManagerLocation(), subtasks);
        groupOfSeat.put(seat, group);
      }
    }
    return groupOfSeat;
  }

  private void exchangeShares(
      Map<ExecutionVertexID, Seating.Seat> planned, Map<Seating.Seat, Object> groupOfSeat) {
    List<LogicalSlot> givenUp = new ArrayList<>();
    for (Map.Entry<ExecutionAttemptID, CompletableFuture<LogicalSlot>> share : shares.entrySet()) {
      ExecutionVertexID subtask = share.getKey().getExecutionVertexId();
      Object group = groupOfSeat.get(planned.get(subtask));
      if (groups.put(subtask, group) != group) {
        givenUp.add(share.getValue().join());
        share.setValue(SlotwiseSharedSlots.shareOf(sharedSlots.get(group), subtask));
      }
    }
    // These go last, as Flink gives up a slot that has no share left.
    Exception cause = new Exception("Slotwise gave the subtask another slot");
    givenUp.forEach(share -> share.releaseSlot(cause));
  }

  private void finish(Throwable failure) {
    if (failure != null) {
      Log.warn("Slotwise left the subtasks to Flink: " + Log.describe(failure));
    }
    handOver();
  }

  private void handOverIf(boolean hasFailed) {
    if (hasFailed) {
      handOver();
    }
  }

  private void handOver() {
    if (isHandedOver) {
      return;
    }
    isHandedOver = true;
    shares.forEach((id, share) -> share.whenComplete((slot, failure) -> keep(id, slot, failure)));
  }

  private void keep(ExecutionAttemptID id, LogicalSlot slot, Throwable failure) {
    if (failure != null) {
      promised.get(id).completeExceptionally(failure);
    } else if (slot.isAlive()) {
      promised.get(id).complete(slot);
    } else {
      // Flink would have failed the subtask when it lost the slot, had it held its share by then.
      String lost = "the slot on " + slot.getTaskManagerLocation().getResourceID() + " was lost";
      promised.get(id).completeExceptionally(new HookException(lost));
    }
  }
}
