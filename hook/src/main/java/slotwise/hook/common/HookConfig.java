package slotwise.hook.common;

import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.flink.util.TimeUtils;

/** The {@code slotwise.*} keys of Flink's configuration. */
public final class HookConfig {
  public static final String OPTED_OUT = "the job has opted out, with slotwise.moves.enabled";

  private static final Duration MAX_DEADLINE = Duration.ofSeconds(5);

  public final URI service;
  public final String cluster;
  public final Optional<Path> tokenFile;
  public final Optional<Path> caFile;
  public final Duration deadline;
  public final Duration breakerPause;
  public final Duration checkInInterval;
  public final boolean allowsMoves;
  public final String loadBalanceMode;
  public final boolean speculationEnabled;
  public final boolean recoversLocally;

  /** Half of the time after which Flink fails a job that is short of slots. */
  public final Duration maxWithholding;

  public final boolean isNamedByUser;
  public final String kubernetesNamespace;

  /** Empty outside Kubernetes. */
  public final String kubernetesClusterId;

  private HookConfig(Map<String, String> flink) {
    String defaultName = flink.getOrDefault("kubernetes.cluster-id", "default");
    service = read(flink, "slotwise.url", "http://127.0.0.1:8470", HookConfig::parseUrl);
    cluster = read(flink, "slotwise.cluster", defaultName, HookConfig::parseClusterName);
    tokenFile = read(flink, "slotwise.token-file", "", HookConfig::parseFile);
    caFile = read(flink, "slotwise.ca-file", "", HookConfig::parseFile);
    deadline = read(flink, "slotwise.deadline", "100 ms", HookConfig::parseDeadline);
    breakerPause = read(flink, "slotwise.breaker-pause", "30 s", TimeUtils::parseDuration);
    loadBalanceMode = flink.getOrDefault("taskmanager.load-balance.mode", "NONE");
    checkInInterval = read(flink, "slotwise.check-in-interval", "5 s", HookConfig::parseInterval);
    allowsMoves = allowsMoves(flink);
    speculationEnabled = isOn(flink, "execution.batch.speculative.enabled");
    recoversLocally =
        isOn(flink, "execution.state-recovery.from-local")
            || isOn(flink, "state.backend.local-recovery");
    maxWithholding = shortestSlotTimeout(flink).dividedBy(2);
    isNamedByUser = flink.containsKey("slotwise.cluster");
    kubernetesNamespace = flink.getOrDefault("kubernetes.namespace", "default").trim();
    kubernetesClusterId = flink.getOrDefault("kubernetes.cluster-id", "").trim();
  }

  private static boolean isOn(Map<String, String> flink, String flinksOwnKey) {
    return Boolean.parseBoolean(flink.getOrDefault(flinksOwnKey, "").trim());
  }

  private static Duration shortestSlotTimeout(Map<String, String> flink) {
    return Stream.of(
            "slot.request.timeout",
            "jobmanager.adaptive-scheduler.resource-wait-timeout",
            "jobmanager.adaptive-scheduler.submission.resource-wait-timeout")
        .filter(key -> !flink.getOrDefault(key, "").trim().startsWith("-")) // Negative means never.
        .map(key -> read(flink, key, "5 min", TimeUtils::parseDuration))
        .reduce(Duration.ofMinutes(5), BinaryOperator.minBy(Duration::compareTo));
  }

  /** Takes the configuration of the cluster, or of one job. */
  public static boolean allowsMoves(Map<String, String> flink) {
    return read(flink, "slotwise.moves.enabled", "true", HookConfig::parseBoolean);
  }

  /** The probe on a TaskManager reads no other key. */
  public static boolean isEnabled(Map<String, String> flink) {
    return read(flink, "slotwise.enabled", "true", HookConfig::parseBoolean);
  }

  /** Returns nothing when the hook is switched off. A bad value throws, and names its key. */
  public static Optional<HookConfig> from(Map<String, String> flink) {
    return isEnabled(flink) ? Optional.of(new HookConfig(flink)) : Optional.empty();
  }

  private static <T> T read(
      Map<String, String> flink, String key, String fallback, Function<String, T> parse) {
    try {
      return parse.apply(flink.getOrDefault(key, fallback).trim());
    } catch (IllegalArgumentException | ArithmeticException invalid) {
      throw new HookException(key + ": " + invalid.getMessage());
    }
  }

  private static boolean parseBoolean(String text) {
    require(text.matches("(?i)true|false"), "must be true or false");
    return Boolean.parseBoolean(text);
  }

  private static Optional<Path> parseFile(String text) {
    return text.isEmpty() ? Optional.empty() : Optional.of(Path.of(text));
  }

  private static URI parseUrl(String text) {
    require(!text.contains("@"), "must not hold a user or a password");
    URI uri = URI.create(text.endsWith("/") ? text : text + "/");
    boolean isHttp = "http".equals(uri.getScheme()) || "https".equals(uri.getScheme());
    require(isHttp && uri.getAuthority() != null, "must be an http or https URL");
    return uri;
  }

  public static String parseClusterName(String text) {
    require(
        text.matches("[A-Za-z0-9][A-Za-z0-9._-]{0,252}"),
        "must be letters, digits, dots, dashes and underscores, and start with a letter or digit");
    return text;
  }

  /** The wait is on the ResourceManager's main thread, whose RPCs time out after 10 s. */
  private static Duration parseDeadline(String text) {
    Duration deadline = TimeUtils.parseDuration(text);
    require(
        deadline.toMillis() > 0 && deadline.compareTo(MAX_DEADLINE) <= 0,
        "must be from 1 ms to 5 s");
    return deadline;
  }

  /** The service treats a hook as dead after a minute without a check-in. */
  private static Duration parseInterval(String text) {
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
