package slotwise.hook.probe;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import slotwise.hook.common.HookException;

/** What Linux has counted for the threads of one task. A count is NaN once a thread has ended. */
final class TaskThreads {
  private final Path root;
  private final List<Path> files = new CopyOnWriteArrayList<>();

  TaskThreads(Path root) {
    this.root = root;
  }

  void addCurrent() throws IOException {
    Path file = root.resolve("proc/thread-self/schedstat").toRealPath();
    // A kernel that does not keep these counts, or a sandbox that imitates Linux, writes zeros.
    if (Files.readString(file).trim().equals("0 0 0")) {
      throw new HookException("this system does not count the time that threads wait for a core");
    }
    files.add(file);
  }

  double nanosOnCpu() {
    return sumOfField(0);
  }

  double nanosWaiting() {
    return sumOfField(1);
  }

  private double sumOfField(int index) {
    try {
      double sum = 0;
      for (Path file : files) {
        sum += Long.parseLong(Files.readString(file).split(" ")[index]);
      }
      return sum;
    } catch (IOException | RuntimeException unreadable) {
      return Double.NaN;
    }
  }
}
