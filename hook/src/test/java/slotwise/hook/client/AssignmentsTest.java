package slotwise.hook.client;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static slotwise.hook.FakeService.answering;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletionException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import slotwise.hook.FakeService;
import slotwise.hook.common.HookConfig;
import slotwise.hook.common.Log;

@Timeout(60)
class AssignmentsTest {
  private static final String LEGAL = "{'slots':{'head':[2,1],'tail':[2],'apart':[0]},'new':1}";

  private static Layout layoutOn(String... taskManagers) {
    Layout layout = new Layout();
    layout.job = "j";
    for (String id : taskManagers) {
      Layout.Slot slot = new Layout.Slot();
      slot.taskManager = id;
      layout.slots.add(slot);
    }
    layout.vertices.addAll(
        List.of(
            vertex("head", "one", "loop", 0, 1),
            vertex("tail", "one", "loop", 0),
            vertex("apart", "two", null, 2)));
    return layout;
  }

  private static Layout.Vertex vertex(String id, String group, String coLocation, int... slots) {
    Layout.Vertex vertex = new Layout.Vertex();
    vertex.id = id;
    vertex.sharingGroup = group;
    vertex.coLocation = coLocation;
    vertex.slots = slots;
    return vertex;
  }

  private static Assignments assignmentsFrom(FakeService service) {
    HookConfig config = HookConfig.from(Map.of("slotwise.url", service.url())).orElseThrow();
    Assignments assignments = new Assignments(false, new ServiceClient(config));
    assignments.setServiceReady(true);
    return assignments;
  }

  @Test
  void aLegalAssignmentIsFollowed() throws Exception {
    try (FakeService service = new FakeService(answering(200, LEGAL))) {
      var slots = assignmentsFrom(service).advise(layoutOn("a", "a", "b")).join().orElseThrow();
      assertArrayEquals(new int[] {2, 1}, slots.get("head"));
      assertEquals("j", service.nextRequest().get("job").getAsString());
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      value = {
        "{'reason':'the mode is shadow'}                     | as the mode is shadow",
        "{'slots':{'head':[2,1],'tail':[2]}}                 | misses subtasks",
        "{'slots':{'head':[2],'tail':[2],'apart':[0]}}       | misses subtasks",
        "{'slots':{'head':[3,1],'tail':[3],'apart':[0]}}     | names a slot",
        "{'slots':{'head':[1,1],'tail':[1],'apart':[0]}}     | two subtasks of a vertex",
        "{'slots':{'head':[2,1],'tail':[2],'apart':[1]}}     | mixes sharing groups",
        "{'slots':{'head':[2,1],'tail':[1],'apart':[0]}}     | breaks a co-location",
        "{'slots':{'head':[2,null],'tail':[2],'apart':[0]}}  | Exception",
      })
  void anyOtherAnswerLeavesTheSubtasksToFlink(String answer, String reason) throws Exception {
    try (FakeService service = new FakeService(answering(200, answer))) {
      Assignments assignments = assignmentsFrom(service);
      Layout layout = layoutOn("a", "a", "b");
      assertEquals(Optional.empty(), assignments.advise(layout).join());
      var refusal = assertThrows(CompletionException.class, assignments.fetchAhead(layout)::join);
      assertTrue(Log.describe(refusal).contains(reason), Log.describe(refusal));
    }
  }

  @Test
  void aServiceThatHangsDelaysOnlyOneStart() throws Exception {
    try (FakeService service = new FakeService(exchange -> {})) {
      Assignments assignments = assignmentsFrom(service);
      assertEquals(Optional.empty(), assignments.advise(layoutOn("a", "a", "b")).join());
      assertFalse(assignments.areOnOffer());
      assertTrue(assignments.advise(layoutOn("a", "a", "b")).isDone());
    }
  }

  @Test
  void whatWasFetchedAheadServesOneRestartInTheSameSlots() throws Exception {
    try (FakeService service = new FakeService(answering(200, LEGAL))) {
      Assignments assignments = assignmentsFrom(service);
      assignments.setServiceReady(false);
      assignments.fetchAhead(layoutOn("a", "a", "b")).join();
      assertTrue(assignments.advise(layoutOn("a", "a", "b")).join().isPresent());
      assertFalse(assignments.advise(layoutOn("a", "a", "b")).join().isPresent());

      assignments.fetchAhead(layoutOn("a", "a", "b")).join();
      assertFalse(assignments.advise(layoutOn("a", "b", "b")).join().isPresent());
    }
  }
}
