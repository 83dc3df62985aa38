package slotwise.hook;

import java.util.Map;
import java.util.Set;
import org.apache.flink.api.common.JobID;
import org.apache.flink.runtime.blocklist.BlockedTaskManagerChecker;
import org.apache.flink.runtime.resourcemanager.slotmanager.SlotwiseAllocation;

/** The hook while it is on: what it makes of each round of Flink's slot manager. */
final class Hook {
  private final Placer placer;
  private final Courier courier;
  private final Rechecks rechecks;

  Hook(HookConfig config, JobNames names, Map<String, RunningJob> jobs, Rechecks rechecks) {
    ServiceClient service = new ServiceClient(config);
    this.rechecks = rechecks;
    placer = Placer.start(config, service, names);
    courier = new Courier(config, service, jobs);
    courier.start();
  }

  void stop() {
    courier.stop();
  }

  /** Flink starts a new TaskManager for a move's spare slots only if it sees no room for them. */
  BlockedTaskManagerChecker blocklist(Set<JobID> asking, BlockedTaskManagerChecker flinks) {
    Move move = courier.latestMove();
    if (move == null
        || !move.isAskingForSlots()
        || !asking.stream().allMatch(job -> job.toString().equals(move.order.job))) {
      return flinks;
    }
    return tm ->
        move.order.hide.contains(tm.getResourceIdString()) || flinks.isBlockedTaskManager(tm);
  }

  Object place(SlotwiseAllocation allocation, Object stock, long start) {
    Move move = courier.latestMove();
    if (move != null && move.mayHoldSpareSlots() && allocation.leavesShortAnyBut(move.order.job)) {
      move.giveUp("another job needs the slots");
      // Flink would fail that job for want of slots that are about to come back.
      if (!allocation.awaitsTaskManagers() && rechecks.soon()) {
        return allocation.withoutShortfall();
      }
    }
    if (allocation.foundNoFreeSlot()) {
      courier.countRequestWithNoFreeSlot();
    }
    return placer.place(allocation.demand(), allocation::reordered, start).orElse(stock);
  }
}
