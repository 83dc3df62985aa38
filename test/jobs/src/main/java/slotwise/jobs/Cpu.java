package slotwise.jobs;

import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;

/** Work that is counted in CPU time, so that it is the same however fast the machine is. */
final class Cpu {
  private Cpu() {}

  /** Returns the turns that it took. */
  static long spend(long micros) {
    ThreadMXBean threads = ManagementFactory.getThreadMXBean();
    long end = threads.getCurrentThreadCpuTime() + 1000 * micros;
    long turns = 0;
    while (threads.getCurrentThreadCpuTime() < end) {
      turns++;
    }
    return turns;
  }
}
