package slotwise.hook;

import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.flink.util.TimeUtils;

/** The {@code slotwise.*} keys of Flink's configuration. */
final class HookConfig {
  static final String OPTED_OUT = "the job has opted out, with slotwise.moves.enabled";

  private static final Duration LONGEST_DEADLINE = Duration.ofSeconds(5);

  final URI service;
  final String cluster;
  final Optional<Path> tokenFile;
  final Optional<Path> caFile;
  final Duration deadline;
  final Duration breakerPause;
  final Duration checkInInterval;
  final boolean allowsMoves;
  final String loadBalanceMode;
  final boolean speculates;

  /** Half of the time after which Flink fails a job that is short of slots. */
  final Duration longestWithholding;

  final boolean isNamedByUser;
  final String kubernetesNamespace;

  /** Empty outside Kubernetes. */
  final String kubernetesClusterId;

  private HookConfig(URI service, String cluster, Map<String, String> flink) {
    this.service = service;
    this.cluster = cluster;
    tokenFile = read(flink, "slotwise.token-file", "", HookConfig::file);
    caFile = read(flink, "slotwise.ca-file", "", HookConfig::file);
    deadline = read(flink, "slotwise.deadline", "100 ms", HookConfig::deadline);
    breakerPause = read(flink, "slotwise.breaker-pause", "30 s", TimeUtils::parseDuration);
    loadBalanceMode = flink.getOrDefault("taskmanager.load-balance.mode", "NONE");
    checkInInterval = read(flink, "slotwise.check-in-interval", "5 s", HookConfig::interval);
    allowsMoves = allowsMoves(flink);
    speculates =
        Boolean.parseBoolean(flink.getOrDefault("execution.batch.speculative.enabled", "").trim());
    longestWithholding = slotTimeout(flink).dividedBy(2);
    isNamedByUser = flink.containsKey("slotwise.cluster");
    kubernetesNamespace = flink.getOrDefault("kubernetes.namespace", "default").trim();
    kubernetesClusterId = flink.getOrDefault("kubernetes.cluster-id", "").trim();
  }

  private static Duration slotTimeout(Map<String, String> flink) {
    return Stream.of(
            "slot.request.timeout",
            "jobmanager.adaptive-scheduler.resource-wait-timeout",
            "jobmanager.adaptive-scheduler.submission.resource-wait-timeout")
        .filter(key -> !flink.getOrDefault(key, "").trim().startsWith("-")) // It never times out.
        .map(key -> read(flink, key, "5 min", TimeUtils::parseDuration))
        .reduce(Duration.ofMinutes(5), BinaryOperator.minBy(Duration::compareTo));
  }

  /** Takes the configuration of the cluster, or of one job. */
  static boolean allowsMoves(Map<String, String> flink) {
    return read(flink, "slotwise.moves.enabled", "true", HookConfig::bool);
  }

  /** Returns nothing when the hook is switched off. A bad value throws, and names its key. */
  static Optional<HookConfig> from(Map<String, String> flink) {
    if (!read(flink, "slotwise.enabled", "true", HookConfig::bool)) {
      return Optional.empty();
    }
    String clusterId = flink.getOrDefault("kubernetes.cluster-id", "default");
    return Optional.of(
        new HookConfig(
            read(flink, "slotwise.url", "http://127.0.0.1:8470", HookConfig::service),
            read(flink, "slotwise.cluster", clusterId, HookConfig::cluster),
            flink));
  }

  private static <T> T read(
      Map<String, String> flink, String key, String fallback, Function<String, T> parse) {
    try {
      return parse.apply(flink.getOrDefault(key, fallback).trim());
    } catch (IllegalArgumentException | ArithmeticException invalid) {
      throw new HookException(key + ": " + invalid.getMessage());
    }
  }

  private static boolean bool(String text) {
    require(text.matches("(?i)true|false"), "must be true or false");
    return Boolean.parseBoolean(text);
  }

  private static Optional<Path> file(String text) {
    return text.isEmpty() ? Optional.empty() : Optional.of(Path.of(text));
  }

  private static URI service(String text) {
    require(!text.contains("@"), "must not hold a user or a password");
    URI uri = URI.create(text.endsWith("/") ? text : text + "/");
    require(
        Set.of("http", "https").contains(String.valueOf(uri.getScheme()))
            && uri.getAuthority() != null,
        "must be an http or https URL");
    return uri;
  }

  static String cluster(String text) {
    require(
        text.matches("[A-Za-z0-9][A-Za-z0-9._-]{0,252}"),
        "must be letters, digits, dots, dashes and underscores, and start with a letter or digit");
    return text;
  }

  /** The wait is on the ResourceManager's main thread, whose RPCs time out after 10 s. */
  private static Duration deadline(String text) {
    Duration deadline = TimeUtils.parseDuration(text);
    require(
        deadline.toMillis() > 0 && deadline.compareTo(LONGEST_DEADLINE) <= 0,
        "must be from 1 ms to 5 s");
    return deadline;
  }

  /** The service takes a hook for dead after a minute of silence. */
  private static Duration interval(String text) {
    Duration interval = TimeUtils.parseDuration(text);
    require(
        interval.toMillis() >= 100 && interval.toMillis() <= 20_000, "must be from 100 ms to 20 s");
    return interval;
  }

  private static void require(boolean condition, String problem) {
    if (!condition) {
      throw new IllegalArgumentException(problem);
    }
  }

  @Override
  public String toString() {
    return String.format(
        "cluster %s, service %s, deadline %d ms", cluster, service, deadline.toMillis());
  }
}
