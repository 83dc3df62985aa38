package slotwise.hook;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.TimeoutException;
import java.util.function.Function;

/** Asks the service for an ordering within the deadline, and reports what became of it. */
final class Placer {
  private static final Duration REPORT_TIMEOUT = Duration.ofSeconds(5);

  private final HookConfig config;
  private final JobNames jobNames;
  private final ServiceClient service;
  private final CircuitBreaker breaker;

  // Flink's thread only ever waits on a future, since a DNS look-up ignores every timeout.
  private final ExecutorService callers = Daemons.pool("slotwise-call", 4, 4);
  private final ExecutorService reporter = Daemons.pool("slotwise-report", 1, 256);

  private Placer(HookConfig config, ServiceClient service, JobNames jobNames) {
    this.config = config;
    this.jobNames = jobNames;
    this.service = service;
    breaker = new CircuitBreaker(config.breakerPause, System::nanoTime);
  }

  static Placer start(HookConfig config, ServiceClient service, JobNames jobNames) {
    Placer placer = new Placer(config, service, jobNames);
    placer.callers.execute(placer::warmUp);
    return placer;
  }

  /**
   * Returns what {@code apply} makes of a valid ordering, or nothing if Flink's placement stands.
   * The deadline counts from {@code start}, a value of {@link System#nanoTime}.
   */
  <T> Optional<T> place(Demand demand, Function<Map<String, List<String>>, T> apply, long start) {
    if (demand.flinkOrders.isEmpty() || breaker.isOpen()) {
      return Optional.empty();
    }
    String requestId = UUID.randomUUID().toString();
    try {
      Messages.Answer answer = beforeDeadline(() -> ask(requestId, demand), start);
      Optional<T> placed =
          answer.apply ? Optional.of(apply.apply(answer.orders)) : Optional.empty();
      breaker.succeeded();
      long elapsed = millisSince(start);
      Log.info(
          answer.apply
              ? "Slotwise applied decision " + answer.decisionId + " after " + elapsed + " ms"
              : keptLine(elapsed, answer.reason));
      report(requestId, answer.apply, answer.reason, elapsed);
      return placed;
    } catch (ExecutionException | RuntimeException fault) {
      breaker.failed();
      long elapsed = millisSince(start);
      String cause = Log.describe(fault);
      String pause = ". It will not ask for " + config.breakerPause.toMillis() + " ms";
      Log.warn(keptLine(elapsed, cause) + (breaker.isOpen() ? pause : ""));
      // The service may have granted slots in an answer that came too late.
      report(requestId, false, cause, elapsed);
      return Optional.empty();
    }
  }

  private Messages.Answer ask(String requestId, Demand demand) throws IOException {
    String request = Messages.request(requestId, demand, jobNames, config.loadBalanceMode);
    // Twice the deadline, so that a slow service is always reported as a missed deadline.
    Duration timeout = config.deadline.multipliedBy(2);
    Messages.Answer answer = Messages.answer(service.post("orderings", request, timeout));
    if (answer.apply) {
      demand.validate(answer.orders, answer.withheld);
    }
    return answer;
  }

  private <T> T beforeDeadline(Callable<T> work, long start) throws ExecutionException {
    Future<T> call = callers.submit(work);
    try {
      return call.get(config.deadline.toNanos() - (System.nanoTime() - start), NANOSECONDS);
    } catch (TimeoutException late) {
      throw new HookException("no answer within " + config.deadline.toMillis() + " ms");
    } catch (InterruptedException shuttingDown) {
      Thread.currentThread().interrupt();
      throw new HookException("Flink interrupted the wait");
    } finally {
      call.cancel(false);
    }
  }

  private void report(String requestId, boolean applied, String reason, long elapsedMillis) {
    reporter.execute(
        () -> {
          try {
            String outcome = Messages.outcome(requestId, applied, reason, elapsedMillis);
            service.post("outcomes", outcome, REPORT_TIMEOUT);
          } catch (IOException | RuntimeException lost) {
            Log.debug("Slotwise could not report an outcome: " + Log.describe(lost));
          }
        });
  }

  /** Loads the JSON, UUID and HTTP classes now, which would cost the first job its deadline. */
  private void warmUp() {
    try {
      Map<String, List<String>> orders = Map.of("job", List.of("tm"));
      Demand demand =
          new Demand(orders, List.of(new Demand.TaskManager("tm", "", 1, 1, false)), Map.of());
      Messages.request(UUID.randomUUID().toString(), demand, jobNames, "");
      demand.validate(
          Messages.answer("{\"apply\":true,\"jobs\":[{\"id\":\"job\",\"order\":[\"tm\"]}]}").orders,
          Map.of());
      service.ping(REPORT_TIMEOUT);
    } catch (IOException | RuntimeException unreachable) {
      Log.info("Slotwise cannot reach its service yet: " + Log.describe(unreachable));
    }
  }

  private static String keptLine(long elapsedMillis, String cause) {
    return "Slotwise kept Flink's placement after " + elapsedMillis + " ms: " + cause;
  }

  private static long millisSince(long start) {
    return NANOSECONDS.toMillis(System.nanoTime() - start);
  }
}
