package slotwise.hook.flink;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.util.concurrent.Executor;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.flink.runtime.resourcemanager.slotmanager.SlotManager;
import slotwise.hook.common.Daemons;

/** Makes Flink look at missing slots again, which by itself it does only when something changes. */
public final class RecheckTimer {
  private static final long DELAY_MILLIS = 1000;

  private final ScheduledExecutorService timer = Daemons.scheduler("slotwise-recheck", 1);
  private final AtomicBoolean isScheduled = new AtomicBoolean();
  private volatile Runnable recheck;

  public void attach(SlotManager slotManager, Executor mainThread) {
    recheck = () -> mainThread.execute(slotManager::triggerResourceRequirementsCheck);
  }

  /** Until this is true no slot may be withheld, because Flink would not ask for it again. */
  public boolean isAttached() {
    return recheck != null;
  }

  public void schedule() {
    if (isScheduled.compareAndSet(false, true)) {
      timer.schedule(this::fire, DELAY_MILLIS, MILLISECONDS);
    }
  }

  private void fire() {
    isScheduled.set(false);
    recheck.run();
  }
}
