package slotwise.hook.placement;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;
import slotwise.hook.client.CheckInReply.ScaleDownOrder;

class ScaleDownsTest {
  private static final Map<String, Integer> HELD = Map.of("hot", 3, "busy", 2, "idle", 2, "one", 1);

  private static Map<String, Integer> givenUp(int surplus, boolean recoversLocally) {
    ScaleDownOrder order = new ScaleDownOrder();
    order.worstFirst = List.of("gone", "hot", "busy", "idle");
    order.leave = Set.of("gone", "hot");
    return new ScaleDowns(recoversLocally, Map.of()).choose(order, HELD, surplus);
  }

  @Test
  void theSlotsToLeaveGoFirst() {
    assertEquals(Map.of(), givenUp(0, false));
    assertEquals(Map.of("hot", 2), givenUp(2, false));
  }

  @Test
  void thenWholeTaskManagersGoAndTheWorseOfTwo() {
    assertEquals(Map.of("hot", 3, "one", 1, "busy", 2), givenUp(6, false));
  }

  @Test
  void localRecoveryLosesOnlyTheSlotsToLeave() {
    assertEquals(Map.of("hot", 3), givenUp(6, true));
  }
}
