package slotwise.hook.probe;

import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import slotwise.hook.common.HookException;

class ProbeTest {
  private static final String STAT = "usage_usec 5\nnr_periods 40\nnr_throttled 10\n";

  @TempDir Path root;
  private long seconds;
  private double count;

  private void write(String directory, String file, String content) throws IOException {
    Files.writeString(Files.createDirectories(root.resolve(directory)).resolve(file), content);
  }

  private List<Double> containerFigures() {
    Container container = new Container(root);
    return List.of(container.periods(), container.throttledPeriods(), container.limit());
  }

  @ParameterizedTest
  @CsvSource({
    "0::/,             '',       150000 100000, 1.5",
    "0::/pods/one,     pods/one, 150000 100000, 1.5",
    "0::/../not/shown, '',       max 100000,    0",
  })
  void readsVersion2OfCgroups(String own, String group, String quota, double limit)
      throws IOException {
    write("proc/self", "cgroup", own + "\n");
    write("sys/fs/cgroup/" + group, "cpu.stat", STAT);
    write("sys/fs/cgroup/" + group, "cpu.max", quota + "\n");
    assertEquals(List.of(40.0, 10.0, limit), containerFigures());
  }

  @ParameterizedTest
  @CsvSource({"'', 50000, 0.5", "pods/one, -1, 0"})
  void readsVersion1OfCgroups(String group, String quota, double limit) throws IOException {
    write("proc/self", "cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/pods/one\n0::/\n");
    write("sys/fs/cgroup/cpu/" + group, "cpu.stat", STAT);
    write("sys/fs/cgroup/cpu/" + group, "cpu.cfs_quota_us", quota + "\n");
    write("sys/fs/cgroup/cpu/" + group, "cpu.cfs_period_us", "100000\n");
    assertEquals(List.of(40.0, 10.0, limit), containerFigures());
  }

  @Test
  void knowsNothingOfAContainerWithNoCgroups() {
    assertEquals(List.of(Double.NaN, Double.NaN, Double.NaN), containerFigures());
  }

  @Test
  void refusesASystemThatDoesNotCountWaiting() throws IOException {
    assertThrows(IOException.class, new TaskThreads(root)::addCurrent);
    write("proc/thread-self", "schedstat", "0 0 0\n");
    assertThrows(HookException.class, new TaskThreads(root)::addCurrent);
  }

  @Test
  void readsAThreadUntilItEnds() throws IOException {
    write("proc/thread-self", "schedstat", "200 800 3\n");
    TaskThreads threads = new TaskThreads(root);
    threads.addCurrent();
    assertEquals(List.of(200.0, 800.0), List.of(threads.nanosOnCpu(), threads.nanosWaiting()));
    Files.delete(root.resolve("proc/thread-self/schedstat"));
    assertTrue(Double.isNaN(threads.nanosOnCpu()));
  }

  @Test
  void throwsNothingAtAnUnknownFlink() {
    assertDoesNotThrow(() -> Probe.taskStarted("no task"));
    assertDoesNotThrow(() -> Probe.sourceThreadStarted("no thread"));
  }

  @Test
  void aRateCoversTheLastTenSecondsHoweverOftenItIsRead() {
    Rate rate = new Rate(() -> count, () -> seconds, () -> TimeUnit.SECONDS.toNanos(seconds));
    for (seconds = 1; seconds <= 30; seconds++) {
      count += seconds <= 25 ? 1 : 3;
      rate.getValue();
    }
    seconds = 30;
    assertEquals(2.0, rate.getValue());
    seconds = 40;
    count = 0;
    assertTrue(rate.getValue().isNaN(), "the counter began anew");
  }
}
