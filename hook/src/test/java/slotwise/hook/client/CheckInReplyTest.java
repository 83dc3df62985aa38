package slotwise.hook.client;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CheckInReplyTest {
  private static final String FULL =
      "{'cluster':'c','inspect':['j'],"
          + "'move':{'id':'m\\n1','job':'j','from':['a'],'slots':2,'hide':['b'],'restart':true,"
          + "'rebalance':true},"
          + "'backups':{'judged':['k/v'],'start':["
          + "{'id':'b\\n1','job':'k','vertex':'v','subtask':3,'attempt':0,'taskManager':'a'}]},"
          + "'assigns':true,'holdsEvictions':true,'checkpoints':[{'job':'j','number':5000000000}]}";

  private static CheckInReply parse(String singleQuoted) {
    return CheckInReply.parse(singleQuoted.replace('\'', '"'));
  }

  private static void assertRejected(String body) {
    assertThrows(RuntimeException.class, () -> parse(body), body);
  }

  @Test
  void everyFieldIsReadAndIdsAreSafeToLog() {
    assertEquals(FULL.replace("\\n", " "), Json.GSON.toJson(parse(FULL)).replace('"', '\''));
  }

  @Test
  void ordersMayBeLeftOutAndUnknownFieldsAreIgnored() {
    CheckInReply reply = parse("{'cluster':'c','inspect':[],'newField':null}");
    assertNull(reply.move);
    assertNull(reply.backups);
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "null", "[]", "{}", "<html>", "{'cluster':'../x','inspect':[]}"})
  void aMalformedReplyIsRejected(String body) {
    assertRejected(body);
  }

  @ParameterizedTest
  @ValueSource(strings = {"move", "backups", "checkpoints"})
  void nullOrdersAreRejected(String field) {
    assertRejected("{'cluster':'c','inspect':[],'" + field + "':null}");
  }

  @ParameterizedTest
  @ValueSource(strings = {"inspect", "from", "hide", "judged", "start", "checkpoints"})
  void aNullInAListIsRejected(String field) {
    assertRejected(FULL.replace("'" + field + "':[", "'" + field + "':[null,"));
  }

  @Test
  void aRequiredFieldThatIsMissingOrNullIsRejected() {
    String optional = "move|backups|rebalance|assigns|holdsEvictions|checkpoints";
    var required = Pattern.compile("'(?!" + optional + ")(\\w+)':").matcher(FULL);
    List<MatchResult> fields = required.results().collect(Collectors.toList());
    assertEquals(18, fields.size());
    for (MatchResult field : fields) {
      String before = FULL.substring(0, field.start());
      String renamed = "'unknown':" + FULL.substring(field.end());
      assertRejected(before + renamed);
      assertRejected(before + field.group() + "null," + renamed);
    }
  }
}
