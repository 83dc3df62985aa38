package slotwise.hook;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** The slots that Flink is about to allocate and where they could go, in none of Flink's types. */
public final class Demand {
  /** By job id, the TaskManager id that Flink chose for each slot. */
  final Map<String, List<String>> flinkOrders;

  final List<TaskManager> taskManagers;

  /** By job id, for the jobs from which slots may be withheld. */
  final Map<String, Long> waitedMillis;

  public Demand(
      Map<String, List<String>> flinkOrders,
      List<TaskManager> taskManagers,
      Map<String, Long> waitedMillis) {
    this.waitedMillis = Map.copyOf(waitedMillis);
    this.flinkOrders = Map.copyOf(flinkOrders);
    this.taskManagers = List.copyOf(taskManagers);
  }

  /**
   * Throws unless the orders place or withhold exactly these slots, and only where there is room.
   */
  void validate(Map<String, List<String>> orders, Map<String, Integer> withheld) {
    if (!orders.keySet().equals(flinkOrders.keySet())) {
      throw new HookException("the ordering is for other jobs than those asked about");
    }
    Map<String, Integer> room = new HashMap<>();
    taskManagers.forEach(tm -> room.put(tm.id, tm.blocked ? 0 : tm.freeSlots));
    orders.forEach(
        (job, order) -> {
          int wanted = flinkOrders.get(job).size();
          if (waitedMillis.containsKey(job)) {
            wanted -= Math.max(0, withheld.getOrDefault(job, 0));
          }
          if (order.size() != wanted) {
            throw new HookException(
                "the ordering has " + order.size() + " slots for job " + job + ", not " + wanted);
          }
          for (String id : order) {
            if (!room.containsKey(id)) {
              throw new HookException("the ordering names an unknown TaskManager: " + id);
            }
            if (room.merge(id, -1, Integer::sum) < 0) {
              throw new HookException("the ordering overfills TaskManager " + id);
            }
          }
        });
  }

  List<String> jobsLeftShortBy(Map<String, List<String>> orders) {
    return orders.keySet().stream()
        .filter(job -> orders.get(job).size() < flinkOrders.get(job).size())
        .collect(Collectors.toList());
  }

  /** A registered TaskManager, counted in slots of its default size. */
  public static final class TaskManager {
    final String id;
    final String host;
    final int slots;
    final int freeSlots;
    final boolean blocked;

    public TaskManager(String id, String host, int slots, int freeSlots, boolean blocked) {
      this.id = id;
      this.host = host;
      this.slots = slots;
      this.freeSlots = freeSlots;
      this.blocked = blocked;
    }
  }
}
