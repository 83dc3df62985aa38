package slotwise.hook.common;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class HookConfigTest {
  @Test
  void theClusterIsNamedAfterItsKubernetesId() {
    assertEquals(
        "cluster etl, service http://127.0.0.1:8470/, deadline 100 ms",
        HookConfig.from(Map.of("kubernetes.cluster-id", "etl")).orElseThrow().toString());
  }

  @Test
  void everyReleasedKeyIsStillRead() {
    Map<String, String> flink =
        Map.of(
            "slotwise.url", "https://127.0.0.1:1/under",
            "slotwise.cluster", "named",
            "slotwise.token-file", "token",
            "slotwise.ca-file", "ca.pem",
            "slotwise.deadline", "2 s",
            "slotwise.breaker-pause", "3 s",
            "slotwise.check-in-interval", "4 s",
            "slotwise.moves.enabled", "false");
    assertEquals(
        "https://127.0.0.1:1/under/ named Optional[token] Optional[ca.pem] PT2S PT3S PT4S false",
        settings(flink));
  }

  @Test
  void everyReleasedKeyKeepsItsDefault() {
    assertEquals(
        "http://127.0.0.1:8470/ default Optional.empty Optional.empty PT0.1S PT30S PT5S true",
        settings(Map.of()));
  }

  private static String settings(Map<String, String> flink) {
    HookConfig config = HookConfig.from(flink).orElseThrow();
    return String.format(
        "%s %s %s %s %s %s %s %s",
        config.service,
        config.cluster,
        config.tokenFile,
        config.caFile,
        config.deadline,
        config.breakerPause,
        config.checkInInterval,
        config.allowsMoves);
  }

  @Test
  void switchedOffItReadsNoOtherKey() {
    assertEquals(
        Optional.empty(),
        HookConfig.from(Map.of("slotwise.enabled", "False", "slotwise.url", "?")));
  }

  @ParameterizedTest
  @CsvSource({
    "slotwise.enabled, maybe",
    "slotwise.url, slotwise:8470",
    "slotwise.url, http://a b",
    "slotwise.url, http://user:secret@127.0.0.1",
    "slotwise.cluster, ../settings",
    "slotwise.deadline, soon",
    "slotwise.deadline, 0 ms",
    "slotwise.deadline, 100 s",
    "slotwise.breaker-pause, -1 s",
    "slotwise.check-in-interval, 1 min",
    "slotwise.moves.enabled, never",
  })
  void aBadValueNamesItsKey(String key, String value) {
    Exception error = assertThrows(HookException.class, () -> HookConfig.from(Map.of(key, value)));
    assertTrue(error.getMessage().startsWith(key + ": "), error.getMessage());
  }
}
