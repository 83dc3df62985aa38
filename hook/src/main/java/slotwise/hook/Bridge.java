package slotwise.hook;

import java.util.Collection;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import org.apache.flink.api.common.JobID;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.blocklist.BlockedTaskManagerChecker;
import org.apache.flink.runtime.executiongraph.Execution;
import org.apache.flink.runtime.executiongraph.ExecutionAttemptID;
import org.apache.flink.runtime.jobmaster.JobMaster;
import org.apache.flink.runtime.resourcemanager.slotmanager.SlotManager;
import org.apache.flink.runtime.resourcemanager.slotmanager.SlotwiseAllocation;
import org.apache.flink.runtime.scheduler.strategy.ExecutionVertexID;

/**
 * What the patched Flink calls. Nothing is ever thrown from here. The parameters are plain objects,
 * so that a change in Flink's types surfaces inside a try block.
 */
public final class Bridge {
  private static final JobNames JOB_NAMES = new JobNames();
  private static final Map<String, RunningJob> JOBS = new ConcurrentHashMap<>();
  private static final Rechecks RECHECKS = new Rechecks();

  /** Null while the hook is off. */
  private static volatile Hook hook;

  private Bridge() {}

  public static void configure(Object configuration) {
    try {
      Optional<HookConfig> config = HookConfig.from(((Configuration) configuration).toMap());
      replace(config.map(c -> new Hook(c, JOB_NAMES, JOBS, RECHECKS)).orElse(null));
      Log.info(
          config
              .map(c -> "Slotwise is on: " + c)
              .orElse("Slotwise is off, as slotwise.enabled is false"));
    } catch (Throwable cause) {
      turnOff(cause);
    }
  }

  public static void nameJob(Object id, Object name) {
    try {
      JOB_NAMES.put(String.valueOf(id), String.valueOf(name));
    } catch (Throwable cause) {
      Log.warn("Slotwise could not note a job's name: " + Log.describe(cause));
    }
  }

  public static void jobStarted(Object master) {
    try {
      RunningJob job = new RunningJob((JobMaster) master);
      JOBS.put(job.id, job);
    } catch (Throwable cause) {
      Log.warn("Slotwise will not move a job: " + Log.describe(cause));
    }
  }

  public static void jobStopped(Object master) {
    try {
      JOBS.values().removeIf(job -> job.isRunBy(master));
    } catch (Throwable cause) {
      Log.warn("Slotwise could not forget a job: " + Log.describe(cause));
    }
  }

  public static void slotManagerStarted(Object slotManager, Object leaderId, Object mainThread) {
    try {
      RECHECKS.attach((SlotManager) slotManager, (Executor) mainThread);
    } catch (Throwable cause) {
      turnOff(cause);
    }
  }

  /** Returns the blocklist that Flink's strategy should see in this round. */
  @SuppressWarnings("unchecked")
  public static Object blocklist(Object flinks, Object missing) {
    Hook current = hook;
    try {
      return current == null
          ? flinks
          : current.blocklist(
              ((Map<JobID, ?>) missing).keySet(), (BlockedTaskManagerChecker) flinks);
    } catch (Throwable cause) {
      turnOff(cause);
      return flinks;
    }
  }

  /** Returns the result that Flink should act on, which is {@code stock} unless all goes well. */
  public static Object place(Object stock, Object missing, Object taskManagers, Object blocklist) {
    Hook current = hook;
    if (current == null) {
      return stock;
    }
    try {
      long start = System.nanoTime();
      SlotwiseAllocation allocation =
          SlotwiseAllocation.of(stock, missing, taskManagers, blocklist);
      return current.place(allocation, stock, start);
    } catch (LinkageError | ClassCastException unrecognisedFlink) {
      turnOff(unrecognisedFlink);
    } catch (Throwable cause) {
      Log.warn("Slotwise kept Flink's placement: " + Log.describe(cause));
    }
    return stock;
  }

  /** Returns the tasks that Flink should back up, given those that its own detector found. */
  @SuppressWarnings("unchecked")
  public static Object slowTasks(Object handler, Object flinks) {
    Hook current = hook;
    if (current == null || !current.speculation.isWanted()) {
      return flinks;
    }
    try {
      for (RunningJob job : JOBS.values()) {
        Optional<BatchJob> batch = job.asBatchJob().filter(one -> one.speculatesThrough(handler));
        if (batch.isPresent()) {
          return current.speculation.slowTasks(
              batch.get(), (Map<ExecutionVertexID, Collection<ExecutionAttemptID>>) flinks);
        }
      }
    } catch (Throwable cause) {
      Log.debug("Slotwise left the slow tasks to Flink: " + Log.describe(cause));
    }
    return flinks;
  }

  public static void taskEnded(Object attempt) {
    Hook current = hook;
    try {
      if (current != null) {
        current.speculation.countEnd((Execution) attempt);
      }
    } catch (Throwable cause) {
      Log.debug("Slotwise could not count a task: " + Log.describe(cause));
    }
  }

  private static synchronized void replace(Hook next) {
    if (hook != null) {
      hook.stop();
    }
    hook = next;
  }

  private static void turnOff(Throwable cause) {
    replace(null);
    Log.warn("Slotwise is off, and Flink places all slots: " + Log.describe(cause));
  }
}
