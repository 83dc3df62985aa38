package slotwise.jobs;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/** What the lab wants to be wrong with a running job. The numbers are those of ailments.go. */
final class Ailments {
  private static final int BURSTY_WINDOWS = 1;
  private static final int STALLED_SOURCE = 2;
  private static final int ONE_FAILURE = 3;
  private static final int SLOW_CALLS = 4;
  private static final int CHILD_PROCESS = 5;
  private static final int FULL_HEAP = 6;

  private final ByteBuffer chosen;
  private final List<Process> workers = new ArrayList<>();
  private Object[] hoard;

  Ailments(String directory) throws IOException {
    chosen = Positions.map(directory, "ailment");
  }

  private boolean has(int ailment) {
    return chosen.get(0) == ailment;
  }

  void beforeReading() {
    while (has(STALLED_SOURCE)) {
      LockSupport.parkNanos(100_000_000);
    }
  }

  void beforeWindow() {
    if (has(BURSTY_WINDOWS)) {
      Cpu.spend(20_000);
    }
  }

  /** Those of a whole TaskManager are left to each second subtask. */
  void beforeRecord(int subtask) throws IOException {
    if (has(ONE_FAILURE)) {
      chosen.put(0, (byte) 0);
      throw new IOException("the lab has asked for a failure");
    }
    if (has(SLOW_CALLS)) {
      LockSupport.parkNanos(1_000_000);
    }
    if (subtask % 2 == 0) {
      followChildProcess();
      followFullHeap();
    }
  }

  private void followChildProcess() throws IOException {
    final int wanted = has(CHILD_PROCESS) ? 4 : 0;
    while (workers.size() < wanted) {
      workers.add(new ProcessBuilder("sh", "-c", "while :; do :; done").start());
    }
    while (workers.size() > wanted) {
      workers.remove(0).destroy();
    }
  }

  /** Many small objects make each collection long, and little room makes them frequent. */
  private void followFullHeap() {
    if (!has(FULL_HEAP)) {
      hoard = null;
      return;
    }
    if (hoard != null) {
      return;
    }
    final int bytesOfALink = 80;
    long links = (long) (0.89 * Runtime.getRuntime().maxMemory() / bytesOfALink);
    for (long i = 0; i < links; i++) {
      Object[] link = new Object[16];
      link[0] = hoard;
      hoard = link;
    }
  }
}
