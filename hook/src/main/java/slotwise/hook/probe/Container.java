package slotwise.hook.probe;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** The CPU controller of this process's cgroup, in either version. What can't be read is NaN. */
final class Container {
  private final Path root;

  Container(Path root) {
    this.root = root;
  }

  /** The periods of the quota in which the container had work. */
  double periods() {
    return counter("nr_periods");
  }

  double throttledPeriods() {
    return counter("nr_throttled");
  }

  /** In cores, and 0 if there is none. */
  double limit() {
    try {
      Path group = directory();
      String[] quotaAndPeriod =
          Files.exists(group.resolve("cpu.max"))
              ? read(group, "cpu.max").split(" ")
              : new String[] {read(group, "cpu.cfs_quota_us"), read(group, "cpu.cfs_period_us")};
      if (List.of("max", "-1").contains(quotaAndPeriod[0])) {
        return 0;
      }
      return Double.parseDouble(quotaAndPeriod[0]) / Double.parseDouble(quotaAndPeriod[1]);
    } catch (IOException | RuntimeException unreadable) {
      return Double.NaN;
    }
  }

  private double counter(String name) {
    try {
      List<String> words = List.of(read(directory(), "cpu.stat").split("\\s"));
      return words.contains(name) ? Long.parseLong(words.get(words.indexOf(name) + 1)) : Double.NaN;
    } catch (IOException | RuntimeException unreadable) {
      return Double.NaN;
    }
  }

  private Path directory() throws IOException {
    Path mount = root.resolve("sys/fs/cgroup");
    String group = "";
    for (String line : Files.readAllLines(root.resolve("proc/self/cgroup"))) {
      String[] idControllersAndGroup = line.split(":", 3);
      String controllers = idControllersAndGroup[1];
      if (List.of(controllers.split(",")).contains("cpu")) {
        return below(mount.resolve("cpu"), idControllersAndGroup[2]);
      }
      if (controllers.isEmpty()) {
        group = idControllersAndGroup[2];
      }
    }
    return below(mount, group);
  }

  /** A container is often told its group's whole path, although only that group is mounted. */
  private static Path below(Path mount, String group) {
    Path directory = Path.of(mount.toString(), group);
    return Files.isDirectory(directory) ? directory : mount;
  }

  private static String read(Path group, String file) throws IOException {
    return Files.readString(group.resolve(file)).trim();
  }
}
