package slotwise.hook;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.util.concurrent.Executor;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.flink.runtime.resourcemanager.slotmanager.SlotManager;

/** Makes Flink look at missing slots again, which by itself it does only when something changes. */
final class Rechecks {
  private static final long DELAY_MILLIS = 1000;

  private final ScheduledExecutorService timer = Daemons.scheduler("slotwise-recheck", 1);
  private final AtomicBoolean isDue = new AtomicBoolean();
  private volatile Runnable recheck;

  void attach(SlotManager slotManager, Executor mainThread) {
    recheck = () -> mainThread.execute(slotManager::triggerResourceRequirementsCheck);
  }

  /** Unless they are, nothing may be held back from Flink. */
  boolean arePossible() {
    return recheck != null;
  }

  void soon() {
    if (isDue.compareAndSet(false, true)) {
      timer.schedule(
          () -> {
            isDue.set(false);
            recheck.run();
          },
          DELAY_MILLIS,
          MILLISECONDS);
    }
  }
}
