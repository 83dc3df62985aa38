package slotwise.hook.placement;

import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.toList;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import slotwise.hook.client.CheckIn;
import slotwise.hook.client.CheckInReply;
import slotwise.hook.client.CheckInReply.ScaleDownOrder;
import slotwise.hook.common.Log;
import slotwise.hook.flink.RunningJob;
import slotwise.hook.flink.SlotOffer;

/** Chooses the slots that a job gives up when it scales down, by the service's last ranking. */
public final class ScaleDowns {
  private static final Duration MAX_AGE = Duration.ofMinutes(1);

  private final boolean recoversLocally;
  private final Map<String, RunningJob> jobs;
  private volatile ScaleDownOrder order;

  public ScaleDowns(boolean recoversLocally, Map<String, RunningJob> jobs) {
    this.recoversLocally = recoversLocally;
    this.jobs = jobs;
  }

  public void addReportTo(CheckIn message) {
    if (jobs.values().stream().anyMatch(RunningJob::isAdaptive)) {
      message.mayScaleDown = true;
    }
  }

  public void follow(CheckInReply reply) {
    order = reply.scaleDown;
  }

  /** Returns the slots that Flink may pick from, or nothing if it may pick from all. */
  public Optional<Object> narrow(SlotOffer offer) {
    ScaleDownOrder current = order;
    if (current == null || System.nanoTime() - current.receivedNanos > MAX_AGE.toNanos()) {
      return Optional.empty();
    }
    Map<String, Integer> givenUp = choose(current, offer.countByTaskManager(), offer.surplus());
    if (givenUp.isEmpty()) {
      return Optional.empty();
    }
    Log.info("Slotwise has a job give up these slots: " + Log.oneLine(givenUp.toString()));
    return Optional.of(offer.without(givenUp));
  }

  /** Returns how many slots to give up, by TaskManager id. Flink chooses any that remain. */
  Map<String, Integer> choose(ScaleDownOrder current, Map<String, Integer> held, int surplus) {
    Map<String, Integer> ranks = new HashMap<>();
    current.worstFirst.forEach(id -> ranks.putIfAbsent(id, ranks.size()));
    Comparator<String> worstFirst = comparing(id -> ranks.getOrDefault(id, ranks.size()));
    List<String> toLeave =
        held.keySet().stream().filter(current.leave::contains).sorted(worstFirst).collect(toList());
    // Emptying the smallest first frees the most TaskManagers.
    List<String> others =
        held.keySet().stream()
            .filter(id -> !current.leave.contains(id))
            .sorted(Comparator.<String, Integer>comparing(held::get).thenComparing(worstFirst))
            .collect(toList());

    List<String> inOrder = new ArrayList<>(toLeave);
    // With local recovery, Flink keeps the slots that hold the most state.
    if (!recoversLocally) {
      inOrder.addAll(others);
    }
    Map<String, Integer> givenUp = new TreeMap<>();
    int left = surplus;
    for (String id : inOrder) {
      int count = Math.min(left, held.get(id));
      if (count > 0) {
        givenUp.put(id, count);
      }
      left -= count;
    }
    return givenUp;
  }
}
