package slotwise.jobs;

import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;

/** Holds its slots, with next to no CPU, until it is cancelled. */
public final class Idle {
  private Idle() {}

  public static void main(String[] arguments) throws Exception {
    StreamExecutionEnvironment flink = StreamExecutionEnvironment.getExecutionEnvironment();
    flink.fromSequence(1, Integer.MAX_VALUE).map(Idle::slowly).sinkTo(new DiscardingSink<>());
    flink.execute("Idle");
  }

  private static long slowly(long number) throws InterruptedException {
    Thread.sleep(100);
    return number;
  }
}
