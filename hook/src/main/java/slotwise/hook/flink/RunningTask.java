package slotwise.hook.flink;

import java.util.Map;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.runtime.execution.Environment;
import org.apache.flink.runtime.jobgraph.tasks.TaskInvokable;
import org.apache.flink.runtime.taskmanager.Task;
import org.apache.flink.runtime.taskmanager.TaskManagerRuntimeInfo;

/** A task on a TaskManager. */
public final class RunningTask {
  private final Task task;

  public RunningTask(Object task) {
    this.task = (Task) task;
  }

  /** Returns the metrics of the task that a legacy source's thread belongs to. */
  public static MetricGroup metricsOfSourceThread(Object thread) {
    TaskInvokable source = Reflection.field(thread, "this$0", TaskInvokable.class);
    return Reflection.field(source, "environment", Environment.class).getMetricGroup();
  }

  public MetricGroup metrics() {
    return task.getMetricGroup();
  }

  public MetricGroup taskManagerMetrics() {
    return task.getMetricGroup().parent().parent();
  }

  public Map<String, String> taskManagerConfig() {
    return Reflection.field(task, "taskManagerConfig", TaskManagerRuntimeInfo.class)
        .getConfiguration()
        .toMap();
  }
}
