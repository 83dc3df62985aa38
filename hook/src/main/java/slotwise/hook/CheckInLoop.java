package slotwise.hook;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.io.IOException;
import java.util.UUID;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.atomic.AtomicInteger;
import slotwise.hook.backups.BackupController;
import slotwise.hook.client.Assignments;
import slotwise.hook.client.CheckIn;
import slotwise.hook.client.CheckInReply;
import slotwise.hook.client.ServiceClient;
import slotwise.hook.common.Daemons;
import slotwise.hook.common.HookConfig;
import slotwise.hook.common.Log;
import slotwise.hook.flink.RestEndpoint;
import slotwise.hook.moves.CheckpointController;
import slotwise.hook.moves.MoveController;
import slotwise.hook.placement.ScaleDowns;

/**
 * Reports to the service at intervals, which shows that the hook is alive, and passes on the moves
 * and backups that each reply orders. It has its own threads and opens no port.
 */
final class CheckInLoop {
  private static final long TICK_MILLIS = 200;
  private static final long BUSY_INTERVAL_MILLIS = 1000;

  private final HookConfig config;
  private final ServiceClient service;
  private final RestEndpoint rest;
  private final MoveController moves;
  private final CheckpointController checkpoints;
  private final BackupController backups;
  private final ScaleDowns scaleDowns;
  private final Assignments assignments;
  private final String instance = UUID.randomUUID().toString();
  private final AtomicInteger requestsWithNoFreeSlot = new AtomicInteger();

  // Two threads, so that a move can still time out while a call to the service hangs.
  private final ScheduledExecutorService threads = Daemons.scheduler("slotwise-check-in", 2);

  CheckInLoop(
      HookConfig config,
      ServiceClient service,
      RestEndpoint rest,
      MoveController moves,
      CheckpointController checkpoints,
      BackupController backups,
      ScaleDowns scaleDowns,
      Assignments assignments) {
    this.config = config;
    this.service = service;
    this.rest = rest;
    this.moves = moves;
    this.checkpoints = checkpoints;
    this.backups = backups;
    this.scaleDowns = scaleDowns;
    this.assignments = assignments;
  }

  void start() {
    threads.execute(this::checkInAndRepeat);
    threads.scheduleWithFixedDelay(moves::tick, TICK_MILLIS, TICK_MILLIS, MILLISECONDS);
  }

  void stop() {
    threads.shutdownNow();
  }

  void countRequestWithNoFreeSlot() {
    requestsWithNoFreeSlot.incrementAndGet();
  }

  private void checkInAndRepeat() {
    long pauseMillis = config.checkInInterval.toMillis();
    try {
      boolean isBusy = checkIn();
      if (isBusy) {
        pauseMillis = Math.min(pauseMillis, BUSY_INTERVAL_MILLIS);
      }
    } catch (IOException | RuntimeException | LinkageError failure) {
      assignments.setServiceReady(false);
      Log.debug("Slotwise could not check in: " + Log.describe(failure));
    } catch (InterruptedException stopped) {
      return;
    }
    threads.schedule(this::checkInAndRepeat, pauseMillis, MILLISECONDS);
  }

  /** Returns whether a move, an eviction or a batch job needs the next check-in soon. */
  private boolean checkIn() throws IOException, InterruptedException {
    CheckIn message = newMessage();
    moves.addReportTo(message);
    checkpoints.addReportTo(message);
    backups.addReportTo(message);
    scaleDowns.addReportTo(message);
    CheckInReply reply = service.checkIn(message);
    requestsWithNoFreeSlot.addAndGet(-message.requestsWithNoFreeSlot);
    assignments.setServiceReady(reply.assigns);
    moves.follow(reply);
    checkpoints.follow(reply);
    backups.follow(reply, message);
    scaleDowns.follow(reply);
    return reply.move != null
        || reply.holdsEvictions
        || !message.batchJobs.isEmpty()
        || backups.hasBackupsToReport();
  }

  private CheckIn newMessage() {
    CheckIn message = new CheckIn();
    message.instance = instance;
    message.restPort = rest.port();
    message.requestsWithNoFreeSlot = requestsWithNoFreeSlot.get();
    message.speculationIsOff = !config.speculationEnabled;
    if (!config.kubernetesClusterId.isEmpty()) {
      message.home = new CheckIn.ClusterRef();
      message.home.namespace = config.kubernetesNamespace;
      message.home.clusterId = config.kubernetesClusterId;
      message.namedByUser = config.isNamedByUser;
    }
    return message;
  }
}
