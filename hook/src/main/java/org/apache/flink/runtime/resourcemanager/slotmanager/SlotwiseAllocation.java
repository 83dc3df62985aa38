package org.apache.flink.runtime.resourcemanager.slotmanager;

import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.apache.flink.api.common.JobID;
import org.apache.flink.runtime.blocklist.BlockedTaskManagerChecker;
import org.apache.flink.runtime.clusterframework.types.ResourceProfile;
import org.apache.flink.runtime.instance.InstanceID;
import org.apache.flink.runtime.resourcemanager.registration.TaskExecutorConnection;
import org.apache.flink.runtime.slots.ResourceRequirement;
import org.apache.flink.runtime.util.ResourceCounter;
import slotwise.hook.Demand;

/**
 * Translates one result of Flink's own strategy to a {@link Demand}, and an ordering back. It lives
 * in Flink's package because {@link TaskManagerResourceInfoProvider} is package-private.
 */
public final class SlotwiseAllocation {
  private final ResourceAllocationResult stock;
  private final BlockedTaskManagerChecker blocklist;
  private final TaskManagerResourceInfoProvider resources;
  private final Map<InstanceID, TaskManagerInfo> taskManagers = new HashMap<>();
  private final Map<JobID, Map<InstanceID, ResourceCounter>> movable = new HashMap<>();

  /** Jobs with fine-grained resource profiles. Only Flink knows where those slots fit. */
  private final Map<JobID, Map<InstanceID, ResourceCounter>> pinned = new HashMap<>();

  private SlotwiseAllocation(
      ResourceAllocationResult stock,
      TaskManagerResourceInfoProvider resources,
      BlockedTaskManagerChecker blocklist) {
    this.resources = resources;
    this.stock = stock;
    this.blocklist = blocklist;
  }

  /** Takes the result of {@code tryFulfillRequirements}, and then its three arguments. */
  @SuppressWarnings("unchecked")
  public static SlotwiseAllocation of(
      Object stock, Object missing, Object taskManagers, Object blocklist) {
    var allocation =
        new SlotwiseAllocation(
            (ResourceAllocationResult) stock,
            (TaskManagerResourceInfoProvider) taskManagers,
            (BlockedTaskManagerChecker) blocklist);
    var requirements = (Map<JobID, Collection<ResourceRequirement>>) missing;
    for (var job : allocation.stock.getAllocationsOnRegisteredResources().entrySet()) {
      boolean defaultSlots =
          requirements.get(job.getKey()).stream()
              .allMatch(wanted -> ResourceProfile.UNKNOWN.equals(wanted.getResourceProfile()));
      (defaultSlots ? allocation.movable : allocation.pinned).put(job.getKey(), job.getValue());
    }
    if (!allocation.movable.isEmpty()) {
      for (var tm : allocation.resources.getRegisteredTaskManagers()) {
        allocation.taskManagers.put(tm.getInstanceId(), tm);
      }
    }
    return allocation;
  }

  public Demand demand(Map<String, Long> waitedMillis) {
    Map<String, List<String>> flinkOrders = new HashMap<>();
    for (var job : movable.entrySet()) {
      List<String> order = new ArrayList<>();
      job.getValue()
          .forEach((tm, slots) -> each(slots, profile -> order.add(idOf(taskManagers.get(tm)))));
      flinkOrders.put(job.getKey().toString(), order);
    }
    List<Demand.TaskManager> described = new ArrayList<>();
    for (TaskManagerInfo tm : taskManagers.values()) {
      TaskExecutorConnection connection = tm.getTaskExecutorConnection();
      described.add(
          new Demand.TaskManager(
              idOf(tm),
              connection.getTaskExecutorGateway().getHostname(),
              tm.getDefaultNumSlots(),
              freeSlots(tm),
              blocklist.isBlockedTaskManager(connection.getResourceID())));
    }
    return new Demand(flinkOrders, described, waitedMillis);
  }

  /** Returns Flink's result with the movable slots where the validated orders say. */
  public Object reordered(Map<String, List<String>> orders) {
    ResourceAllocationResult.Builder result = ResourceAllocationResult.builder();
    Map<String, TaskManagerInfo> byId = new HashMap<>();
    taskManagers.values().forEach(tm -> byId.put(idOf(tm), tm));
    for (JobID job : movable.keySet()) {
      for (String id : orders.get(job.toString())) {
        TaskManagerInfo tm = byId.get(id);
        result.addAllocationOnRegisteredResource(
            job, tm.getInstanceId(), tm.getDefaultSlotResourceProfile());
      }
    }
    copy(pinned, result);

    // Without these, Flink on Kubernetes or YARN would never start another TaskManager.
    stock.getPendingTaskManagersToAllocate().forEach(result::addPendingTaskManagerAllocate);
    for (var tm : stock.getAllocationsOnPendingResources().entrySet()) {
      for (var job : tm.getValue().entrySet()) {
        each(
            job.getValue(),
            profile -> result.addAllocationOnPendingResource(job.getKey(), tm.getKey(), profile));
      }
    }
    stock.getUnfulfillableJobs().forEach(result::addUnfulfillableJob);
    return result.build();
  }

  public boolean foundNoFreeSlot() {
    return stock.getAllocationsOnRegisteredResources().isEmpty()
        && !stock.getPendingTaskManagersToAllocate().isEmpty();
  }

  /** The jobs that get slots on registered TaskManagers, or will have to wait for new ones. */
  public Set<String> askingJobs() {
    Set<String> jobs = jobsLeftShort();
    stock.getAllocationsOnRegisteredResources().keySet().forEach(job -> jobs.add(job.toString()));
    return jobs;
  }

  /** The jobs that do not get all that they miss from registered TaskManagers. */
  public Set<String> jobsLeftShort() {
    Set<String> jobs = new HashSet<>();
    for (var pending : stock.getAllocationsOnPendingResources().values()) {
      pending.keySet().forEach(job -> jobs.add(job.toString()));
    }
    return jobs;
  }

  public boolean awaitsTaskManagers() {
    return !resources.getPendingTaskManagers().isEmpty();
  }

  /** Returns Flink's result, as if the slots that it found no room for were not missing yet. */
  public Object withoutShortfall() {
    ResourceAllocationResult.Builder result = ResourceAllocationResult.builder();
    copy(stock.getAllocationsOnRegisteredResources(), result);
    return result.build();
  }

  private static void copy(
      Map<JobID, Map<InstanceID, ResourceCounter>> allocations,
      ResourceAllocationResult.Builder result) {
    for (var job : allocations.entrySet()) {
      for (var tm : job.getValue().entrySet()) {
        each(
            tm.getValue(),
            profile ->
                result.addAllocationOnRegisteredResource(job.getKey(), tm.getKey(), profile));
      }
    }
  }

  /** How many default slots fit beside those that Flink just gave to pinned jobs. */
  private int freeSlots(TaskManagerInfo tm) {
    ResourceProfile room = tm.getAvailableResource();
    for (Map<InstanceID, ResourceCounter> job : pinned.values()) {
      ResourceCounter slots = job.getOrDefault(tm.getInstanceId(), ResourceCounter.empty());
      for (var slot : slots.getResourcesWithCount()) {
        room = room.subtract(slot.getKey().multiply(slot.getValue()));
      }
    }
    ResourceProfile slot = tm.getDefaultSlotResourceProfile();
    int free = 0;
    for (; free < tm.getDefaultNumSlots() && room.allFieldsNoLessThan(slot); free++) {
      room = room.subtract(slot);
    }
    return free;
  }

  private static void each(ResourceCounter slots, Consumer<ResourceProfile> action) {
    for (var slot : slots.getResourcesWithCount()) {
      for (int i = 0; i < slot.getValue(); i++) {
        action.accept(slot.getKey());
      }
    }
  }

  private static String idOf(TaskManagerInfo tm) {
    return tm.getTaskExecutorConnection().getResourceID().getResourceIdString();
  }
}
