package slotwise.hook.client;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import slotwise.hook.common.HookException;

/** A job's subtasks in the slots where Flink has them, or is about to start them. */
public final class Layout {
  public String job;
  public String jobName;
  public boolean recoversLocally;
  public final List<Slot> slots = new ArrayList<>();
  public final List<Vertex> vertices = new ArrayList<>();

  public static final class Slot {
    public String taskManager;
    public String host;
  }

  public static final class Vertex {
    public String id;
    public String sharingGroup;
    public String coLocation;
    public final List<String> forwardFrom = new ArrayList<>();
    public int keyGroups; // 0 unless its input is keyed.
    public int[] slots; // By subtask, a position in the layout's slots.
  }

  /** Whether an assignment for the other layout is one for this layout, too. */
  public boolean hasTheShapeOf(Layout other) {
    return shape().equals(other.shape());
  }

  private List<Object> shape() {
    List<Object> shape = new ArrayList<>();
    slots.forEach(slot -> shape.add(slot.taskManager));
    vertices.forEach(vertex -> shape.add(List.of(vertex.id, vertex.slots.length)));
    return shape;
  }

  /** Throws with the reason unless Flink itself could have put the subtasks in these slots. */
  public void requireLegal(Map<String, int[]> assigned) {
    Map<Integer, String> groupOfSlot = new HashMap<>();
    Map<List<Object>, Integer> slotOfCoLocated = new HashMap<>();
    Map<List<Object>, Integer> indexOfCoLocated = new HashMap<>();
    for (Vertex vertex : vertices) {
      int[] positions = assigned.getOrDefault(vertex.id, new int[0]);
      require(positions.length == vertex.slots.length, "misses subtasks");
      Set<Integer> taken = new HashSet<>();
      for (int index = 0; index < positions.length; index++) {
        int position = positions[index];
        require(position >= 0 && position < slots.size(), "names a slot that the job lacks");
        require(taken.add(position), "has two subtasks of a vertex in one slot");
        require(agrees(groupOfSlot, position, vertex.sharingGroup), "mixes sharing groups");
        if (vertex.coLocation != null) {
          require(
              agrees(slotOfCoLocated, List.of(vertex.coLocation, index), position)
                  && agrees(indexOfCoLocated, List.of(vertex.coLocation, position), index),
              "breaks a co-location");
        }
      }
    }
    require(groupOfSlot.size() == slots.size(), "leaves a slot empty");
  }

  private static <K, V> boolean agrees(Map<K, V> seen, K key, V value) {
    return seen.computeIfAbsent(key, absent -> value).equals(value);
  }

  private static void require(boolean holds, String fault) {
    if (!holds) {
      throw new HookException("the service's assignment " + fault);
    }
  }
}
