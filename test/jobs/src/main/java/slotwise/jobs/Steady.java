package slotwise.jobs;

import org.apache.flink.api.common.accumulators.LongCounter;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;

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
    flink
        .fromSequence(1, records)
        .rebalance()
        .map(new Work(records))
        .name("Work")
        .sinkTo(new DiscardingSink<>());
    flink.execute("Steady");
  }

  private static final class Work extends RichMapFunction<Long, Long> {
    private static final long serialVersionUID = 1L;
    private final long records;
    private final LongCounter done = new LongCounter();

    Work(long records) {
      this.records = records;
    }

    @Override
    public void open(OpenContext context) {
      boolean isFirst = getRuntimeContext().getTaskInfo().getIndexOfThisSubtask() == 0;
      getRuntimeContext().addAccumulator("expected", new LongCounter(isFirst ? records : 0));
      getRuntimeContext().addAccumulator("actual", done);
    }

    @Override
    public Long map(Long number) {
      done.add(1);
      return Cpu.spend(MICROS_OF_A_RECORD);
    }
  }
}
