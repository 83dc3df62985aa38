package slotwise.hook;

import java.util.concurrent.ExecutionException;
import org.slf4j.LoggerFactory;

/** Writes single lines to the JobManager's log. */
final class Log {
  private static final String LOGGER = "slotwise.hook";
  private static final int LONGEST_CAUSE = 500;

  private Log() {}

  static void debug(String line) {
    LoggerFactory.getLogger(LOGGER).debug(line);
  }

  static void info(String line) {
    LoggerFactory.getLogger(LOGGER).info(line);
  }

  static void warn(String line) {
    try {
      LoggerFactory.getLogger(LOGGER).warn(line);
    } catch (LinkageError notFlink) {
      System.err.println(line);
    }
  }

  static String describe(Throwable thrown) {
    Throwable cause = thrown instanceof ExecutionException ? thrown.getCause() : thrown;
    return oneLine(cause instanceof HookException ? cause.getMessage() : cause.toString());
  }

  /** Text from the network must not forge or flood log lines. */
  static String oneLine(String text) {
    String start = text.substring(0, Math.min(text.length(), LONGEST_CAUSE));
    return start.replaceAll("[\\s\\p{Cntrl}]+", " ").trim();
  }
}
