package slotwise.hook.patch;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.params.provider.EnumSource.Mode.EXCLUDE;

import java.io.ByteArrayInputStream;
import java.io.InputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;
import slotwise.hook.common.HookException;

class PatcherTest {
  private static final ClassLoader FLINK = PatcherTest.class.getClassLoader();

  /** The real Flink, but for one file. */
  private static ClassLoader flinkWith(String file, InputStream content) {
    return new ClassLoader() {
      @Override
      public InputStream getResourceAsStream(String name) {
        return name.equals(file) ? content : FLINK.getResourceAsStream(name);
      }
    };
  }

  private static ClassLoader flinkOfVersion(String version) {
    byte[] properties = ("project.version=" + version).getBytes(UTF_8);
    return flinkWith(".flink-runtime.version.properties", new ByteArrayInputStream(properties));
  }

  private static void assertRefused(ClassLoader flink, String cause) {
    String message =
        assertThrows(HookException.class, () -> Patcher.forFlinkIn(flink)).getMessage();
    assertTrue(message.contains(cause), message);
  }

  @ParameterizedTest
  @ValueSource(strings = {"1.20.0", "1.20-SNAPSHOT", "2.0.2", "2.10.1-vendor"})
  void acceptsASupportedVersion(String version) {
    assertDoesNotThrow(() -> Patcher.forFlinkIn(flinkOfVersion(version)));
  }

  @ParameterizedTest
  @ValueSource(strings = {"1.19.3", "1.200.0", "3.0.0"})
  void refusesAnyOtherVersion(String version) {
    assertRefused(flinkOfVersion(version), "this is Flink " + version);
  }

  @ParameterizedTest
  @EnumSource(
      value = Patch.class,
      mode = EXCLUDE,
      names = {"ADAPTIVE_START", "DEFAULT_START", "TASK_START", "SOURCE_THREAD_START"})
  void refusesAFlinkWhoseClassIsGoneOrChanged(Patch patch) {
    String file = patch.className() + ".class";
    assertRefused(flinkWith(file, null), "it has no " + file);
    assertRefused(
        flinkWith(file, FLINK.getResourceAsStream("slotwise/hook/Agent.class")), "has changed");
  }

  @Test
  void acceptsAFlinkThatTheProbeDoesNotKnow() {
    String file = Patch.TASK_START.className() + ".class";
    assertDoesNotThrow(() -> Patcher.forFlinkIn(flinkWith(file, null)));
  }

  @Test
  void leavesAJobsOwnCopyOfFlinkAlone() throws Exception {
    ClassLoader jobs = flinkOfVersion("1.15.0");
    assertNull(
        Patcher.forFlinkIn(FLINK).transform(jobs, Patch.PLACEMENT.className(), null, null, null));
  }
}
