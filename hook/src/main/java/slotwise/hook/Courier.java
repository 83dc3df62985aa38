package slotwise.hook;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import com.google.gson.JsonArray;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Checks in with the service, which shows that the hook is alive, and fetches approved moves and
 * backups. It has threads of its own and opens no port.
 */
final class Courier {
  private static final Duration TIMEOUT = Duration.ofSeconds(5);
  private static final long TICK_MILLIS = 200;

  private final HookConfig config;
  private final ServiceClient service;
  private final Map<String, RunningJob> jobs;
  private final Speculation speculation;
  private final String instance = UUID.randomUUID().toString();
  private final AtomicInteger requestsWithNoFreeSlot = new AtomicInteger();

  // Two, so that a move can give up on time while a call hangs.
  private final ScheduledExecutorService threads = Daemons.scheduler("slotwise-check-in", 2);

  private volatile List<String> toInspect = List.of();

  /** The latest move. It is kept after its end, so that a repeated order starts nothing. */
  private volatile Move move;

  Courier(
      HookConfig config,
      ServiceClient service,
      Map<String, RunningJob> jobs,
      Speculation speculation) {
    this.speculation = speculation;
    this.config = config;
    this.service = service;
    this.jobs = jobs;
  }

  void start() {
    threads.execute(this::checkInAndRepeat);
    threads.scheduleWithFixedDelay(this::tick, TICK_MILLIS, TICK_MILLIS, MILLISECONDS);
  }

  void stop() {
    threads.shutdownNow();
    Move current = move;
    if (current != null && !current.hasEnded()) {
      current.giveUp("the hook was turned off");
      current.tick();
    }
  }

  /** Null if there has been none. */
  Move latestMove() {
    return move;
  }

  void countRequestWithNoFreeSlot() {
    requestsWithNoFreeSlot.incrementAndGet();
  }

  private void checkInAndRepeat() {
    long pause = config.checkInInterval.toMillis();
    try {
      if (checkIn()) {
        pause = Math.min(pause, 1000);
      }
    } catch (IOException | RuntimeException | LinkageError lost) {
      Log.debug("Slotwise could not check in: " + Log.describe(lost));
    } catch (InterruptedException stopped) {
      return;
    }
    threads.schedule(this::checkInAndRepeat, pause, MILLISECONDS);
  }

  /** Returns whether a move or a batch job needs the next check-in soon. */
  private boolean checkIn() throws IOException, InterruptedException {
    int counted = requestsWithNoFreeSlot.get();
    CheckIn message = new CheckIn(config, instance, counted);
    for (String id : toInspect) {
      inspect(id, message);
    }
    if (move != null) {
      message.addMove(move.order.id, move.progress());
    }
    JsonArray batchJobs = speculation.isWanted() ? describeBatchJobs() : new JsonArray();
    message.add("batchJobs", batchJobs);
    List<String> endedBackups = speculation.report(message);
    CheckIn.Reply reply = new CheckIn.Reply(service.checkIn(message.toJson(), TIMEOUT));
    requestsWithNoFreeSlot.addAndGet(-counted);
    service.useName(reply.cluster);
    toInspect = reply.inspect;
    follow(reply.move);
    speculation.hear(reply.verdicts, endedBackups);
    return reply.move != null || !batchJobs.isEmpty() || speculation.hasNews();
  }

  private JsonArray describeBatchJobs() throws InterruptedException {
    JsonArray described = new JsonArray();
    for (RunningJob job : jobs.values()) {
      try {
        Optional<BatchJob> batch = job.asBatchJob();
        if (batch.isPresent()) {
          described.add(job.onItsThread(batch.get()::describe).get(1, SECONDS));
        }
      } catch (ExecutionException | TimeoutException | HookException leftToFlink) {
        Log.debug("Slotwise could not describe a batch job: " + Log.describe(leftToFlink));
      }
    }
    return described;
  }

  private void inspect(String id, CheckIn message) throws InterruptedException {
    RunningJob job = jobs.get(id);
    if (job == null) {
      return;
    }
    try {
      long checkpointBytes =
          job.onItsThread(
                  () -> {
                    job.requireRestartable();
                    job.slots().requireSettled();
                    return job.lastCheckpointBytes();
                  })
              .get(1, SECONDS);
      message.addJob(id, config.allowsMoves ? "" : HookConfig.OPTED_OUT, checkpointBytes);
    } catch (ExecutionException obstacle) {
      message.addJob(id, Log.describe(obstacle), 0);
    } catch (TimeoutException busy) {
      message.addJob(id, "the JobMaster is too busy to answer", 0);
    }
  }

  private void follow(CheckIn.Order order) {
    Move current = move;
    if (current != null && order != null && current.order.id.equals(order.id)) {
      if (order.restart) {
        current.allowRestart();
      }
    } else if (current != null && !current.hasEnded()) {
      current.giveUp("the service withdrew it");
    } else if (order != null) {
      move = begin(order);
    }
  }

  private Move begin(CheckIn.Order order) {
    RunningJob job = jobs.get(order.job);
    Move next = new Move(order, job);
    if (!config.allowsMoves) {
      next.abandon(HookConfig.OPTED_OUT);
    } else if (job == null || order.restart) {
      next.abandon("this JobManager does not run the job, or did not prepare the move");
    } else {
      Log.info("Slotwise began move " + order.id);
    }
    return next;
  }

  private void tick() {
    Move current = move;
    if (current == null || current.hasEnded()) {
      return;
    }
    if (current.isOf(jobs.get(current.order.job))) {
      current.tick();
    } else {
      current.abandon("the job has ended, or its JobMaster was replaced");
    }
  }
}
