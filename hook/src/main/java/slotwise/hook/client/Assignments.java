package slotwise.hook.client;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.atomic.AtomicReference;
import slotwise.hook.common.Daemons;
import slotwise.hook.common.HookException;
import slotwise.hook.common.Log;

/** Fetches which subtask is to run in which slot, on its own threads, and checks the answer. */
public final class Assignments {
  /** The longest that a job's start is put off. The largest job takes a second to plan. */
  private static final Duration DEADLINE = Duration.ofSeconds(2);

  private final boolean recoversLocally;
  private final ServiceClient service;
  private final ExecutorService threads = Daemons.pool("slotwise-assignments", 2, 16);

  /** The assignment that a rebalance has fetched for its restart, or null. */
  private final AtomicReference<Fetched> ahead = new AtomicReference<>();

  /** Any failure clears it until the next check-in, so a service that hangs delays one start. */
  private volatile boolean isServiceReady;

  private volatile boolean hasTriedACheckIn;

  private static final class Fetched {
    final Layout layout;
    final Map<String, int[]> slots;

    Fetched(Layout layout, Map<String, int[]> slots) {
      this.layout = layout;
      this.slots = slots;
    }
  }

  public Assignments(boolean recoversLocally, ServiceClient service) {
    this.recoversLocally = recoversLocally;
    this.service = service;
  }

  public void setServiceReady(boolean isReady) {
    isServiceReady = isReady;
    hasTriedACheckIn = true;
  }

  /**
   * Whether a job that asks for slots now might get an assignment. In application mode it may ask
   * before the first check-in.
   */
  public boolean areOnOffer() {
    return isServiceReady || !hasTriedACheckIn || ahead.get() != null;
  }

  /** The future never fails. It is empty if Flink is to place the subtasks. */
  public CompletableFuture<Optional<Map<String, int[]>>> advise(Layout layout) {
    Fetched fetched = ahead.get();
    if (fetched != null && fetched.layout.job.equals(layout.job)) {
      ahead.compareAndSet(fetched, null);
      if (fetched.layout.hasTheShapeOf(layout)) {
        return completedFuture(accepted(layout, fetched.slots));
      }
    }
    boolean hasAChoice = layout.slots.stream().map(slot -> slot.taskManager).distinct().count() > 1;
    if (!isServiceReady || !hasAChoice) {
      return completedFuture(Optional.empty());
    }
    return fetch(layout)
        .thenApply(slots -> accepted(layout, slots))
        .exceptionally(
            cause -> {
              Log.info(
                  "Flink places the subtasks of job " + layout.job + ": " + Log.describe(cause));
              return Optional.empty();
            });
  }

  /**
   * Fetches the assignment for a running job's next restart, which then needs no service. The
   * future fails with the reason if there is none.
   */
  public CompletableFuture<Void> fetchAhead(Layout layout) {
    return fetch(layout).thenAccept(slots -> ahead.set(new Fetched(layout, slots)));
  }

  public void dropWhatWasFetchedAhead() {
    ahead.set(null);
  }

  private static Optional<Map<String, int[]>> accepted(Layout layout, Map<String, int[]> slots) {
    Log.info("Slotwise places the subtasks of job " + layout.job);
    return Optional.of(slots);
  }

  private CompletableFuture<Map<String, int[]>> fetch(Layout layout) {
    layout.recoversLocally = recoversLocally;
    return CompletableFuture.supplyAsync(() -> call(layout), threads)
        .orTimeout(DEADLINE.toMillis(), MILLISECONDS)
        .whenComplete(
            (answer, failure) -> {
              if (failure != null) {
                isServiceReady = false;
              }
            })
        .thenApply(answer -> checked(answer, layout));
  }

  private Assignment call(Layout layout) {
    try {
      return service.requestAssignment(layout, DEADLINE);
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }

  private static Map<String, int[]> checked(Assignment answer, Layout layout) {
    if (answer.slots == null) {
      throw new HookException("the service gave no assignment, as " + answer.reason);
    }
    layout.requireLegal(answer.slots);
    return answer.slots;
  }
}
