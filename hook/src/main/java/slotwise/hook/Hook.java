package slotwise.hook;

import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.apache.flink.api.common.JobID;
import org.apache.flink.runtime.blocklist.BlockedTaskManagerChecker;
import org.apache.flink.runtime.resourcemanager.slotmanager.SlotwiseAllocation;

/** The hook while it is on: what it makes of each round of Flink's slot manager. */
final class Hook {
  final Speculation speculation = new Speculation();
  private final Patience patience;
  private final Placer placer;
  private final Courier courier;
  private final Rechecks rechecks;

  Hook(HookConfig config, JobNames names, Map<String, RunningJob> jobs, Rechecks rechecks) {
    ServiceClient service = new ServiceClient(config);
    this.rechecks = rechecks;
    placer = Placer.start(config, service, names);
    courier = new Courier(config, service, jobs, speculation);
    patience = new Patience(config.longestWithholding);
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
    Set<String> leftShort = allocation.jobsLeftShort();
    if (move != null
        && move.mayHoldSpareSlots()
        && !Set.of(move.order.job).containsAll(leftShort)) {
      move.giveUp("another job needs the slots");
      // Flink would fail that job for want of slots that are about to come back.
      if (!allocation.awaitsTaskManagers() && rechecks.arePossible()) {
        rechecks.soon();
        return allocation.withoutShortfall();
      }
    }
    if (allocation.foundNoFreeSlot()) {
      courier.countRequestWithNoFreeSlot();
    }
    Map<String, Long> waited = patience.beginRound(allocation.askingJobs(), start);
    Demand demand = allocation.demand(rechecks.arePossible() ? waited : Map.of());
    Set<String> withheldFrom = new HashSet<>();
    Function<Map<String, List<String>>, Object> apply =
        orders -> {
          withheldFrom.addAll(demand.jobsLeftShortBy(orders));
          return allocation.reordered(orders);
        };
    Object result = placer.place(demand, apply, start).orElse(stock);
    patience.endRound(withheldFrom, leftShort);
    if (!withheldFrom.isEmpty()) {
      rechecks.soon();
    }
    return result;
  }
}
