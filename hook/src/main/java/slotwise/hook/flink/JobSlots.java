package slotwise.hook.flink;

import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.toList;
import static java.util.stream.Collectors.toSet;

import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import org.apache.flink.runtime.clusterframework.types.AllocationID;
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
  private static final String GROWS_INTO_ANY_SLOT =
      "the job wants %d slots and has %d, so it would grow into any slot that it was to move to;"
          + " if that lasts, as in reactive mode, stop its TaskManagers on the node instead";
  private static final String RERUNS_FINISHED_SUBTASKS =
      "a restart would run the job's finished subtasks again, in %d slots where it has %d";

  private final JobMaster master;
  private final SchedulerNG scheduler;
  private final DeclarativeSlotPool pool;
  private Set<AllocationID> idsBefore = Set.of();
  private int spare;

  JobSlots(JobMaster master, SchedulerNG scheduler) {
    this.master = master;
    this.scheduler = scheduler;
    Object service = Reflection.field(master, "slotPoolService", Object.class);
    pool = Reflection.field(service, "declarativeSlotPool", DeclarativeSlotPool.class);
  }

  /** Throws with the reason unless the job has all the slots that it wants, all of one size. */
  void requireSettled(int slotsForARestart) {
    for (ResourceRequirement requirement : pool.getResourceRequirements()) {
      if (!ResourceProfile.UNKNOWN.equals(requirement.getResourceProfile())) {
        throw new HookException("the job has fine-grained resource profiles");
      }
    }
    int inUse = count() - unused().size();
    if (scheduler instanceof AdaptiveScheduler) {
      int wanted = desiredByScheduler().getTotalResourceCount();
      if (wanted > count()) {
        throw new HookException(String.format(GROWS_INTO_ANY_SLOT, wanted, count()));
      }
    } else if (slotsForARestart > inUse) {
      throw new HookException(String.format(RERUNS_FINISHED_SUBTASKS, slotsForARestart, inUse));
    }
  }

  /** A scale-down leaves such slots for a while. They would pass for spare ones. */
  public void giveUpIdle() {
    release(unused(), new Exception("Slotwise gives up idle slots before a move"));
  }

  public void askForSpare(int count) {
    idsBefore = idsOf(matching(slot -> true));
    spare = count;
    pool.increaseResourceRequirementsBy(slots(count));
  }

  /** Works in any state of the job. One that has lost a slot or wants more keeps what it needs. */
  public void giveBackSpare(Exception cause) {
    if (spare == 0) {
      return;
    }
    stopAskingForSpare();
    int needed = idsBefore.size();
    if (scheduler instanceof AdaptiveScheduler) {
      needed = Math.max(needed, desiredByScheduler().getTotalResourceCount());
    }
    // While a job restarts all its slots are unused, and its old ones may hold local state.
    Comparator<SlotInfo> newFirst = comparing(slot -> idsBefore.contains(slot.getAllocationId()));
    int surplus = Math.max(0, count() - needed);
    release(unused().stream().sorted(newFirst).limit(surplus).collect(toList()), cause);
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
    return matching(this::isUnused);
  }

  /** The TaskManager id of each unused slot. */
  public List<String> unusedLocations() {
    return locationsOf(unused());
  }

  /** The TaskManager id of each slot in use that the job got since it asked for spare ones. */
  public List<String> newLocations() {
    return locationsOf(
        matching(slot -> !isUnused(slot) && !idsBefore.contains(slot.getAllocationId())));
  }

  public List<SlotInfo> inUseOn(Set<String> taskManagers) {
    return matching(slot -> !isUnused(slot) && taskManagers.contains(taskManagerOf(slot)));
  }

  /** Any thread may call this. */
  public boolean areIn(Object slotPool) {
    return pool == slotPool;
  }

  public void release(List<SlotInfo> slots, Exception cause) {
    for (SlotInfo slot : slots) {
      master.failSlot(slot.getTaskManagerLocation().getResourceID(), slot.getAllocationId(), cause);
    }
  }

  public static String taskManagerOf(SlotInfo slot) {
    return slot.getTaskManagerLocation().getResourceID().getResourceIdString();
  }

  public static Set<AllocationID> idsOf(List<SlotInfo> slots) {
    return slots.stream().map(SlotInfo::getAllocationId).collect(toSet());
  }

  private static List<String> locationsOf(List<SlotInfo> slots) {
    return slots.stream().map(JobSlots::taskManagerOf).sorted().collect(toList());
  }

  private int count() {
    return pool.getAllSlotsInformation().size();
  }

  private boolean isUnused(SlotInfo slot) {
    return pool.containsFreeSlot(slot.getAllocationId());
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
