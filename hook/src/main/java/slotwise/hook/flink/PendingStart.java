package slotwise.hook.flink;

import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import slotwise.hook.client.Layout;

/** A start or a restart of a whole job, for which a scheduler is getting slots. */
public interface PendingStart {
  /** Asks where subtasks go. Its future never fails, and completes within a deadline. */
  interface Advisor {
    CompletableFuture<Optional<Map<String, int[]>>> advise(Layout layout);
  }

  /** Returns what the scheduler is to wait for in place of its own result. No thread waits. */
  Object advisedBy(Advisor advisor);
}
