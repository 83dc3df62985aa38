package org.apache.flink.runtime.resourcemanager.slotmanager;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotSame;
import static org.junit.jupiter.api.Assertions.assertSame;
import static slotwise.hook.FakeService.answering;

import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import java.lang.reflect.Proxy;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.resources.CPUResource;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.MemorySize;
import org.apache.flink.configuration.TaskManagerOptions.TaskManagerLoadBalanceMode;
import org.apache.flink.runtime.blocklist.BlockedTaskManagerChecker;
import org.apache.flink.runtime.clusterframework.types.ResourceID;
import org.apache.flink.runtime.clusterframework.types.ResourceProfile;
import org.apache.flink.runtime.instance.InstanceID;
import org.apache.flink.runtime.resourcemanager.registration.TaskExecutorConnection;
import org.apache.flink.runtime.slots.ResourceRequirement;
import org.apache.flink.runtime.taskexecutor.TaskExecutorGateway;
import org.apache.flink.runtime.util.ResourceCounter;
import org.junit.jupiter.api.Test;
import slotwise.hook.Bridge;
import slotwise.hook.FakeService;

/** Runs the hook behind Flink's real strategy and its real tracker of TaskManagers. */
class SlotwiseAllocationTest {
  private static final ResourceProfile SLOT = profile(1);
  private static final ResourceProfile WORKER = profile(4);
  private static final JobID JOB = new JobID(0, 1);
  private static final JobID OTHER_JOB = new JobID(0, 2);

  private final FineGrainedTaskManagerTracker tracker = new FineGrainedTaskManagerTracker();
  private final Map<JobID, Collection<ResourceRequirement>> missing = new LinkedHashMap<>();
  private BlockedTaskManagerChecker blocklist = id -> false;
  private JsonArray sentTaskManagers = new JsonArray();

  private static ResourceProfile profile(int size) {
    return ResourceProfile.newBuilder().setCpuCores(size).setTaskHeapMemoryMB(100 * size).build();
  }

  private InstanceID register(String id, ResourceProfile total, ResourceProfile slot) {
    Class<?>[] gateway = {TaskExecutorGateway.class};
    Object host =
        Proxy.newProxyInstance(getClass().getClassLoader(), gateway, (p, m, a) -> "host-" + id);
    var connection = new TaskExecutorConnection(new ResourceID(id), (TaskExecutorGateway) host);
    tracker.addTaskManager(connection, total, slot);
    return connection.getInstanceID();
  }

  private void require(JobID job, ResourceProfile profile, int slots) {
    missing.put(job, List.of(ResourceRequirement.create(profile, slots)));
  }

  @SuppressWarnings("deprecation")
  private ResourceAllocationResult original() {
    return new DefaultResourceAllocationStrategy(
            WORKER,
            4,
            TaskManagerLoadBalanceMode.NONE,
            org.apache.flink.api.common.time.Time.seconds(30),
            0,
            new CPUResource(0),
            MemorySize.ZERO)
        .tryFulfillRequirements(missing, tracker, blocklist);
  }

  private ResourceAllocationResult hooked(ResourceAllocationResult original, String order)
      throws Exception {
    String answer = "{'apply':true,'jobs':[{'id':'" + JOB + "','order':[" + order + "]}]}";
    try (FakeService service = new FakeService(answering(200, answer))) {
      Bridge.configure(
          Configuration.fromMap(Map.of("slotwise.url", service.url(), "slotwise.deadline", "5 s")));
      Object result = Bridge.place(original, missing, tracker, blocklist);
      sentTaskManagers = service.nextRequest().getAsJsonArray("taskManagers");
      service.nextOutcome();
      return (ResourceAllocationResult) result;
    }
  }

  private Map<String, String> sent(String field) {
    Map<String, String> values = new HashMap<>();
    for (JsonElement element : sentTaskManagers) {
      var tm = element.getAsJsonObject();
      values.put(tm.get("id").getAsString(), tm.get(field).getAsString());
    }
    return values;
  }

  @Test
  void eachSlotTakesTheDefaultSizeOfItsNewTaskManager() throws Exception {
    InstanceID small = register("small", WORKER, SLOT);
    InstanceID large = register("large", profile(8), profile(2));
    require(JOB, ResourceProfile.UNKNOWN, 3);

    assertEquals(
        Map.of(
            small, ResourceCounter.withResource(SLOT, 1),
            large, ResourceCounter.withResource(profile(2), 2)),
        hooked(original(), "'large','small','large'")
            .getAllocationsOnRegisteredResources()
            .get(JOB));
    assertEquals(Map.of("small", "host-small", "large", "host-large"), sent("host"));
  }

  @Test
  void pendingTaskManagersAndUnfulfillableJobsSurviveTheHook() throws Exception {
    register("a", WORKER, SLOT);
    require(JOB, ResourceProfile.UNKNOWN, 10);
    require(OTHER_JOB, profile(100), 1);
    ResourceAllocationResult original = original();

    ResourceAllocationResult result = hooked(original, "'a','a','a','a'");

    assertNotSame(original, result);
    assertEquals(2, result.getPendingTaskManagersToAllocate().size());
    assertEquals(
        original.getPendingTaskManagersToAllocate(), result.getPendingTaskManagersToAllocate());
    assertEquals(2, result.getAllocationsOnPendingResources().size());
    assertEquals(
        original.getAllocationsOnPendingResources(), result.getAllocationsOnPendingResources());
    assertEquals(Set.of(OTHER_JOB), result.getUnfulfillableJobs());
  }

  @Test
  void fineGrainedSlotsStayWhereFlinkPutThemAndUseUpRoom() throws Exception {
    InstanceID small = register("small", profile(2), SLOT);
    InstanceID large = register("large", WORKER, SLOT);
    require(OTHER_JOB, profile(3), 1);
    require(JOB, ResourceProfile.UNKNOWN, 2);

    ResourceCounter oneSlot = ResourceCounter.withResource(SLOT, 1);
    assertEquals(
        Map.of(
            OTHER_JOB, Map.of(large, ResourceCounter.withResource(profile(3), 1)),
            JOB, Map.of(small, oneSlot, large, oneSlot)),
        hooked(original(), "'small','large'").getAllocationsOnRegisteredResources());
    assertEquals(Map.of("small", "2", "large", "1"), sent("freeSlots"));
  }

  @Test
  void anOrderingOntoABlockedTaskManagerIsRefused() throws Exception {
    register("a", WORKER, SLOT);
    register("b", WORKER, SLOT);
    blocklist = new ResourceID("b")::equals;
    require(JOB, ResourceProfile.UNKNOWN, 2);
    ResourceAllocationResult original = original();

    assertSame(original, hooked(original, "'a','b'"));
    assertEquals(Map.of("a", "false", "b", "true"), sent("blocked"));
  }

  @Test
  void typesThatTheHookDoesNotKnowTurnItOff() throws Exception {
    register("a", WORKER, SLOT);
    require(JOB, ResourceProfile.UNKNOWN, 1);
    ResourceAllocationResult original = original();
    try (FakeService service = new FakeService(answering(500, "unexpected"))) {
      Bridge.configure(Configuration.fromMap(Map.of("slotwise.url", service.url())));

      assertSame(original, Bridge.place(original, missing, "a tracker of the future", blocklist));
      assertSame(original, Bridge.place(original, missing, tracker, blocklist));
      assertEquals(0, service.unreadRequests());
    }
  }
}
