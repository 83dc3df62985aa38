package slotwise.hook.common;

import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import org.slf4j.LoggerFactory;

/** Writes single lines to Flink's log. */
public final class Log {
  private static final String LOGGER = "slotwise.hook";
  private static final int MAX_TEXT_LENGTH = 500;

  private Log() {}

  public static void debug(String line) {
    LoggerFactory.getLogger(LOGGER).debug(line);
  }

  public static void info(String line) {
    LoggerFactory.getLogger(LOGGER).info(line);
  }

  public static void warn(String line) {
    try {
      LoggerFactory.getLogger(LOGGER).warn(line);
    } catch (LinkageError notFlink) {
      System.err.println(line);
    }
  }

  public static String describe(Throwable thrown) {
    boolean isWrapped =
        thrown instanceof ExecutionException || thrown instanceof CompletionException;
    Throwable cause = isWrapped ? thrown.getCause() : thrown;
    return oneLine(cause instanceof HookException ? cause.getMessage() : cause.toString());
  }

  /** Text from the network must not forge or flood log lines. */
  public static String oneLine(String text) {
    String start = text.substring(0, Math.min(text.length(), MAX_TEXT_LENGTH));
    return start.replaceAll("[\\s\\p{Cntrl}]+", " ").trim();
  }
}
