package slotwise.jobs;

import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/**
 * Spends one millisecond of CPU time on each record, so its work is the same however fast the
 * machine is at the moment. Its argument is the number of records.
 */
public final class Steady {
  private static final long MICROS_OF_A_RECORD = 1000;

  private Steady() {}

  public static void main(String[] arguments) throws Exception {
    long records = Long.parseLong(arguments[0]);
    StreamExecutionEnvironment flink = StreamExecutionEnvironment.getExecutionEnvironment();
    var done = flink.fromSequence(1, records).rebalance().map(number -> work()).name("Work");
    Counted.end(done, records, flink.getParallelism());
    flink.execute("Steady");
  }

  private static Long work() {
    Cpu.spend(MICROS_OF_A_RECORD);
    return 1L;
  }
}
