package slotwise.jobs;

import org.apache.flink.api.common.accumulators.LongCounter;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;

/** Adds up a stream beside what its sum should be, in the accumulators that the lab compares. */
final class Counted extends RichMapFunction<Long, Long> {
  private static final long serialVersionUID = 1L;
  private final long expected;
  private final LongCounter actual = new LongCounter();

  private Counted(long expected) {
    this.expected = expected;
  }

  static void end(DataStream<Long> counts, long expected, int parallelism) {
    counts
        .map(new Counted(expected))
        .setParallelism(parallelism)
        .sinkTo(new DiscardingSink<>())
        .setParallelism(parallelism);
  }

  @Override
  public void open(OpenContext context) {
    boolean isFirst = getRuntimeContext().getTaskInfo().getIndexOfThisSubtask() == 0;
    getRuntimeContext().addAccumulator("expected", new LongCounter(isFirst ? expected : 0));
    getRuntimeContext().addAccumulator("actual", actual);
  }

  @Override
  public Long map(Long count) {
    actual.add(count);
    return count;
  }
}
