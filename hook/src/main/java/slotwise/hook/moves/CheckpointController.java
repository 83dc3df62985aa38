package slotwise.hook.moves;

import static java.util.stream.Collectors.toSet;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import slotwise.hook.client.CheckIn;
import slotwise.hook.client.CheckIn.CheckpointReport;
import slotwise.hook.client.CheckInReply;
import slotwise.hook.client.CheckInReply.CheckpointOrder;
import slotwise.hook.common.HookConfig;
import slotwise.hook.common.Log;
import slotwise.hook.flink.RunningJob;

/**
 * Takes a checkpoint of a job whose pod is about to be evicted, and reports the jobs for which it
 * could. Only the check-ins call it, one at a time.
 */
public final class CheckpointController {
  private static final int MOST_JOBS = 1000;

  private final HookConfig config;
  private final Map<String, RunningJob> jobs;

  /** By job id. Each is kept while its order is repeated, so that no checkpoint is taken twice. */
  private final Map<String, Attempt> attempts = new HashMap<>();

  private static final class Attempt {
    final long number;

    /** It completes with the cause of a failure, or else with an empty text. */
    final CompletableFuture<String> failure;

    Attempt(long number, CompletableFuture<String> failure) {
      this.number = number;
      this.failure = failure;
    }
  }

  public CheckpointController(HookConfig config, Map<String, RunningJob> jobs) {
    this.config = config;
    this.jobs = jobs;
  }

  public void addReportTo(CheckIn message) {
    List<String> checkpointing = new ArrayList<>();
    for (RunningJob job : jobs.values()) {
      if (config.allowsMoves
          && job.isKnownToTakeCheckpoints()
          && checkpointing.size() < MOST_JOBS) {
        checkpointing.add(job.id);
      }
    }
    List<CheckpointReport> reports = new ArrayList<>();
    attempts.forEach(
        (job, attempt) -> {
          if (attempt.failure.isDone()) {
            CheckpointReport report = new CheckpointReport();
            report.job = job;
            report.number = attempt.number;
            report.failure = attempt.failure.join();
            reports.add(report);
          }
        });
    message.checkpointing = checkpointing.isEmpty() ? null : checkpointing;
    message.checkpoints = reports.isEmpty() ? null : reports;
  }

  public void follow(CheckInReply reply) {
    attempts.keySet().retainAll(reply.checkpoints.stream().map(one -> one.job).collect(toSet()));
    for (CheckpointOrder order : reply.checkpoints) {
      RunningJob job = jobs.get(order.job);
      Attempt last = attempts.get(order.job);
      // A standby JobManager gets the same orders, and leaves them to the leader.
      if (job != null && config.allowsMoves && (last == null || last.number < order.number)) {
        attempts.put(order.job, new Attempt(order.number, take(job)));
      }
    }
  }

  private static CompletableFuture<String> take(RunningJob job) {
    Log.info("Slotwise takes a checkpoint of job " + job.id + " before an eviction");
    return job.onMainThread(job::checkpoint)
        .thenCompose(checkpoint -> checkpoint)
        .handle((done, fault) -> fault == null ? "" : Log.describe(fault));
  }
}
