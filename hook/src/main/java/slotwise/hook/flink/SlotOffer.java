package slotwise.hook.flink;

import static java.util.stream.Collectors.toList;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.apache.flink.runtime.jobmanager.scheduler.SlotSharingGroup;
import org.apache.flink.runtime.jobmaster.SlotInfo;
import org.apache.flink.runtime.scheduler.adaptive.allocator.JobInformation;
import org.apache.flink.runtime.scheduler.adaptive.allocator.SlotAllocator;
import org.apache.flink.runtime.scheduler.adaptive.allocator.VertexParallelism;

/** The slots from which the adaptive scheduler is about to pick those that a job runs in. */
public final class SlotOffer {
  private final SlotAllocator allocator;
  private final JobInformation job;
  private final List<SlotInfo> slots;

  @SuppressWarnings("unchecked")
  public SlotOffer(Object allocator, Object job, Object slots) {
    this.allocator = (SlotAllocator) allocator;
    this.job = (JobInformation) job;
    this.slots = List.copyOf((Collection<SlotInfo>) slots);
  }

  public Map<String, Integer> countByTaskManager() {
    Map<String, Integer> counts = new TreeMap<>();
    slots.forEach(slot -> counts.merge(JobSlots.taskManagerOf(slot), 1, Integer::sum));
    return counts;
  }

  /** How many of the slots the job will not use. */
  public int surplus() {
    List<Integer> parallelisms = parallelismsOfGroupsIn(slots);
    int used = parallelisms.stream().mapToInt(Integer::intValue).sum();
    return parallelisms.isEmpty() ? 0 : slots.size() - used;
  }

  /** Returns the offer less so many slots of each TaskManager, unless that would shrink the job. */
  public List<SlotInfo> without(Map<String, Integer> givenUp) {
    Map<String, Integer> left = new TreeMap<>(givenUp);
    List<SlotInfo> kept = new ArrayList<>();
    for (SlotInfo slot : slots) {
      if (left.merge(JobSlots.taskManagerOf(slot), -1, Integer::sum) < 0) {
        kept.add(slot);
      }
    }
    boolean isHarmless = parallelismsOfGroupsIn(kept).equals(parallelismsOfGroupsIn(slots));
    return isHarmless ? kept : List.copyOf(slots);
  }

  /** It is empty if the job can't run in these slots. */
  private List<Integer> parallelismsOfGroupsIn(List<SlotInfo> offered) {
    Optional<? extends VertexParallelism> parallelism =
        allocator.determineParallelism(job, offered);
    if (parallelism.isEmpty()) {
      return List.of();
    }
    return job.getSlotSharingGroups().stream()
        .map(group -> slotsOf(group, parallelism.get()))
        .collect(toList());
  }

  private static int slotsOf(SlotSharingGroup group, VertexParallelism parallelism) {
    return group.getJobVertexIds().stream().mapToInt(parallelism::getParallelism).max().orElse(0);
  }
}
