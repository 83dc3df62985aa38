package slotwise.hook;

import java.util.Optional;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.resourcemanager.slotmanager.SlotwiseAllocation;

/**
 * What the patched Flink calls. Nothing is ever thrown from here. The parameters are plain objects,
 * so that a change in Flink's types surfaces inside a try block.
 */
public final class Bridge {
  private static final JobNames JOB_NAMES = new JobNames();

  /** Null while the hook is off. */
  private static volatile Placer placer;

  private Bridge() {}

  public static void configure(Object configuration) {
    try {
      Optional<HookConfig> config = HookConfig.from(((Configuration) configuration).toMap());
      placer = config.map(c -> Placer.start(c, JOB_NAMES)).orElse(null);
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

  /** Returns the result that Flink should act on, which is {@code stock} unless all goes well. */
  public static Object place(Object stock, Object missing, Object taskManagers, Object blocklist) {
    Placer current = placer;
    if (current == null) {
      return stock;
    }
    try {
      long start = System.nanoTime();
      SlotwiseAllocation allocation =
          SlotwiseAllocation.of(stock, missing, taskManagers, blocklist);
      return current.place(allocation.demand(), allocation::reordered, start).orElse(stock);
    } catch (LinkageError | ClassCastException unrecognisedFlink) {
      turnOff(unrecognisedFlink);
    } catch (Throwable cause) {
      Log.warn("Slotwise kept Flink's placement: " + Log.describe(cause));
    }
    return stock;
  }

  private static void turnOff(Throwable cause) {
    placer = null;
    Log.warn("Slotwise is off, and Flink places all slots: " + Log.describe(cause));
  }
}
