package slotwise.hook;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static slotwise.hook.FakeService.answering;

import com.google.gson.JsonObject;
import java.util.Map;
import org.junit.jupiter.api.Test;
import slotwise.hook.common.HookConfig;
import slotwise.hook.flink.RecheckTimer;
import slotwise.hook.flink.RestEndpoint;
import slotwise.hook.placement.JobNames;

class CheckInLoopTest {
  private static final String MOVE =
      "'move':{'id':'m','job':'j','from':['a'],'slots':1,'hide':[],'restart':false}";

  /** Returns the check-in that follows the reply, without its random instance id. */
  private static JsonObject checkInAfter(String reply) throws Exception {
    try (FakeService service = new FakeService(answering(500, ""), answering(200, reply))) {
      Map<String, String> flink =
          Map.of(
              "slotwise.url", service.url(),
              "slotwise.check-in-interval", "100 ms",
              "kubernetes.cluster-id", "default",
              "kubernetes.namespace", "etl");
      HookConfig config = HookConfig.from(flink).orElseThrow();
      Hook hook =
          new Hook(config, new JobNames(), Map.of(), new RecheckTimer(), new RestEndpoint());
      try {
        service.nextCheckIn();
        JsonObject checkIn = service.nextCheckIn();
        checkIn.remove("instance");
        return checkIn;
      } finally {
        hook.stop();
      }
    }
  }

  @Test
  void aMoveOfAnUnknownJobIsReportedAsRefused() throws Exception {
    assertEquals(
        "{'requestsWithNoFreeSlot':0,'speculationIsOff':true,'jobs':[],"
            + "'home':{'namespace':'etl','clusterId':'default'},'namedByUser':false,"
            + "'move':{'id':'m','stage':'refused','reason':'this JobManager does not run the job,"
            + " or did not prepare the move','pauseMillis':0,'taskManagers':[]},"
            + "'batchJobs':[],'backups':[],'finishedTasks':{},'failedTasks':{}}",
        checkInAfter("{'cluster':'default','inspect':['j']," + MOVE + "}")
            .toString()
            .replace('"', '\''));
  }

  @Test
  void noPartOfAnInvalidReplyIsFollowedAndTheLoopGoesOn() throws Exception {
    assertFalse(
        checkInAfter("{'cluster':'default','inspect':[]," + MOVE + ",'backups':{}}").has("move"));
  }
}
