package slotwise.hook.flink;

import static java.util.stream.Collectors.toList;

import java.util.List;
import java.util.function.Predicate;
import org.apache.flink.runtime.clusterframework.types.ResourceProfile;
import org.apache.flink.runtime.jobmaster.JobMaster;
import org.apache.flink.runtime.jobmaster.SlotInfo;
import org.apache.flink.runtime.jobmaster.slotpool.DeclarativeSlotPool;
import org.apache.flink.runtime.scheduler.SchedulerNG;
import org.apache.flink.runtime.scheduler.adaptive.AdaptiveScheduler;
import org.apache.flink.runtime.slots.ResourceRequirement;
import org.apache.flink.runtime.util.ResourceCounter;
import slotwise.hook.common.HookException;

/**
 * A job's slots. The job itself asks for the spare ones of a move, so no other job can take them,
 * and Flink keeps the TaskManagers that it starts for them. Use it on the JobMaster's thread.
 */
public final class JobSlots {
  static final String RESCALING = "the job is rescaling";

  private final JobMaster master;
  private final SchedulerNG scheduler;
  private final DeclarativeSlotPool pool;
  private int spare;

  JobSlots(JobMaster master, SchedulerNG scheduler) {
    this.master = master;
    this.scheduler = scheduler;
    Object service = Reflection.field(master, "slotPoolService", Object.class);
    pool = Reflection.field(service, "declarativeSlotPool", DeclarativeSlotPool.class);
  }

  /** Throws with the reason unless the job has just the slots that it wants, all of one size. */
  public void requireSettled() {
    int wanted = 0;
    for (ResourceRequirement requirement : pool.getResourceRequirements()) {
      if (!ResourceProfile.UNKNOWN.equals(requirement.getResourceProfile())) {
        throw new HookException("the job has fine-grained resource profiles");
      }
      wanted += requirement.getNumberOfRequiredSlots();
    }
    if (wanted != pool.getAllSlotsInformation().size()) {
      throw new HookException(RESCALING);
    }
  }

  public void askForSpare(int count) {
    if (scheduler instanceof AdaptiveScheduler) {
      desiredByScheduler(); // Fail now, rather than later when the request must be undone.
    }
    spare = count;
    pool.increaseResourceRequirementsBy(slots(count));
  }

  public void stopAskingForSpare() {
    int count = spare;
    spare = 0;
    if (count > 0 && scheduler instanceof AdaptiveScheduler) {
      // This scheduler resets the requirement when it rescales, so subtracting could go too low.
      pool.setResourceRequirements(desiredByScheduler());
    } else if (count > 0) {
      pool.decreaseResourceRequirementsBy(slots(count));
    }
  }

  public List<SlotInfo> unused() {
    return matching(slot -> pool.containsFreeSlot(slot.getAllocationId()));
  }

  /** The TaskManager id of each unused slot. */
  public List<String> unusedLocations() {
    return unused().stream().map(JobSlots::taskManagerOf).collect(toList());
  }

  public List<SlotInfo> on(List<String> taskManagers) {
    return matching(slot -> taskManagers.contains(taskManagerOf(slot)));
  }

  public void release(List<SlotInfo> slots, Exception cause) {
    for (SlotInfo slot : slots) {
      master.failSlot(slot.getTaskManagerLocation().getResourceID(), slot.getAllocationId(), cause);
    }
  }

  public static String taskManagerOf(SlotInfo slot) {
    return slot.getTaskManagerLocation().getResourceID().getResourceIdString();
  }

  private List<SlotInfo> matching(Predicate<SlotInfo> wanted) {
    return pool.getAllSlotsInformation().stream().filter(wanted).collect(toList());
  }

  private ResourceCounter desiredByScheduler() {
    return Reflection.field(scheduler, "desiredResources", ResourceCounter.class);
  }

  private static ResourceCounter slots(int count) {
    return ResourceCounter.withResource(ResourceProfile.UNKNOWN, count);
  }
}
