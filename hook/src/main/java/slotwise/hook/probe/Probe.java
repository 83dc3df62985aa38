package slotwise.hook.probe;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Collections;
import java.util.Map;
import java.util.WeakHashMap;
import org.apache.flink.metrics.MetricGroup;
import slotwise.hook.common.HookConfig;
import slotwise.hook.common.Log;
import slotwise.hook.flink.RunningTask;

/**
 * What a patched TaskManager calls. It registers gauges, which read Linux's counters only when
 * Flink reads them. Nothing is ever thrown from here.
 */
public final class Probe {
  private static final String GROUP = "slotwise";
  private static final Path ROOT = Path.of("/");

  /** By the task's metric group. */
  private static final Map<Object, TaskThreads> TASKS =
      Collections.synchronizedMap(new WeakHashMap<>());

  private static boolean isStarted;
  private static boolean isOn;

  private Probe() {}

  /** Runs on the task's own thread. */
  public static void taskStarted(Object flinkTask) {
    try {
      RunningTask task = new RunningTask(flinkTask);
      if (start(task)) {
        TaskThreads threads = new TaskThreads(ROOT);
        threads.addCurrent();
        TASKS.put(task.metrics(), threads);
        MetricGroup gauges = task.metrics().addGroup(GROUP);
        gauges.gauge("cpuTimeMsPerSecond", Rate.millisPerSecond(threads::nanosOnCpu));
        gauges.gauge("cpuWaitTimeMsPerSecond", Rate.millisPerSecond(threads::nanosWaiting));
      }
    } catch (Throwable cause) {
      turnOff(cause);
    }
  }

  /** A legacy source runs its operators on a second thread, and this runs on that one. */
  public static void sourceThreadStarted(Object thread) {
    try {
      TaskThreads threads = TASKS.get(RunningTask.metricsOfSourceThread(thread));
      if (threads != null) {
        threads.addCurrent();
      }
    } catch (Throwable cause) {
      Log.debug("Slotwise can't measure a legacy source: " + Log.describe(cause));
    }
  }

  /**
   * Publishes the TaskManager's own gauges at its first task, and returns whether the probe is on.
   */
  private static synchronized boolean start(RunningTask task) throws IOException {
    if (!isStarted && HookConfig.isEnabled(task.taskManagerConfig())) {
      new TaskThreads(ROOT).addCurrent(); // This throws on a system that lacks the counters.
      Container container = new Container(ROOT);
      MetricGroup gauges = task.taskManagerMetrics().addGroup(GROUP);
      gauges.gauge("cpuTimeMsPerSecond", Rate.millisPerSecond(Probe::nanosOfTheJvm));
      gauges.gauge("throttledShare", new Rate(container::throttledPeriods, container::periods));
      gauges.gauge("cpuLimit", container::limit);
      Log.info("Slotwise's probe is on");
      isOn = true;
    }
    isStarted = true;
    return isOn;
  }

  private static double nanosOfTheJvm() {
    var used = ProcessHandle.current().info().totalCpuDuration();
    return used.isPresent() ? used.get().toNanos() : Double.NaN;
  }

  private static synchronized void turnOff(Throwable cause) {
    if (isOn || !isStarted) {
      Log.warn("Slotwise's probe is off: " + Log.describe(cause));
    }
    isStarted = true;
    isOn = false;
  }
}
