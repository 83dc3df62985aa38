package slotwise.hook;

import java.lang.instrument.Instrumentation;
import slotwise.hook.common.Log;
import slotwise.hook.patch.Patcher;

/** The entry point of {@code -javaagent}. It uses no Flink class, as Flink may be absent. */
public final class Agent {
  private Agent() {}

  /** Anything thrown from here would abort the JVM. */
  public static void premain(String arguments, Instrumentation instrumentation) {
    try {
      instrumentation.addTransformer(Patcher.forFlinkIn(Agent.class.getClassLoader()));
    } catch (Throwable cause) {
      Log.warn("Slotwise is off, and Flink places all slots: " + Log.describe(cause));
    }
  }
}
