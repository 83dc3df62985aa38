package org.apache.flink.runtime.scheduler;

import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.runtime.executiongraph.ExecutionAttemptID;
import org.apache.flink.runtime.jobmaster.LogicalSlot;
import org.apache.flink.runtime.scheduler.strategy.ExecutionVertexID;

/** Reaches the default scheduler's shared slots, whose classes are private to this package. */
public final class SlotwiseSharedSlots {
  private SlotwiseSharedSlots() {}

  public static boolean areMadeBy(Object allocator) {
    return allocator instanceof SlotSharingExecutionSlotAllocator;
  }

  /** Unwraps what the allocator returns. */
  public static Map<ExecutionAttemptID, CompletableFuture<LogicalSlot>> slotsIn(Object result) {
    Map<ExecutionAttemptID, CompletableFuture<LogicalSlot>> slots = new HashMap<>();
    for (Object value : ((Map<?, ?>) result).values()) {
      ExecutionSlotAssignment assignment = (ExecutionSlotAssignment) value;
      slots.put(assignment.getExecutionAttemptId(), assignment.getLogicalSlotFuture());
    }
    return slots;
  }

  public static Object resultOf(Map<ExecutionAttemptID, CompletableFuture<LogicalSlot>> slots) {
    Map<ExecutionAttemptID, ExecutionSlotAssignment> result = new HashMap<>();
    slots.forEach((id, slot) -> result.put(id, new ExecutionSlotAssignment(id, slot)));
    return result;
  }

  /** A subtask that has a share of the slot already gets the same again. */
  public static CompletableFuture<LogicalSlot> shareOf(Object slot, ExecutionVertexID subtask) {
    return ((SharedSlot) slot).allocateLogicalSlot(subtask);
  }
}
