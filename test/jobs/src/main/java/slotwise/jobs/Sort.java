package slotwise.jobs;

import java.util.Arrays;
import java.util.SplittableRandom;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.api.common.accumulators.LongCounter;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.api.common.operators.Order;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;

/**
 * Sorts generated records of 100 bytes as TeraSort does: it cuts the keys into one range for each
 * subtask, shuffles through disk, and sorts each range. Its argument is the number of records. It
 * fails on a record that is out of place, and has lost none if {@code expected} equals {@code
 * actual}.
 */
public final class Sort {
  private static final int PAYLOAD_BYTES = 92;

  private Sort() {}

  public static void main(String[] arguments) throws Exception {
    StreamExecutionEnvironment flink = StreamExecutionEnvironment.getExecutionEnvironment();
    flink.setRuntimeMode(RuntimeExecutionMode.BATCH);
    flink
        .fromSequence(1, Long.parseLong(arguments[0]))
        .map(new Generate())
        .partitionCustom(Sort::rangeOf, Sort::keyOf)
        .fullWindowPartition()
        .sortPartition(Sort::keyOf, Order.ASCENDING)
        .map(new Verify())
        .sinkTo(new DiscardingSink<>());
    flink.execute("Sort");
  }

  private static Long keyOf(Tuple2<Long, byte[]> record) {
    return record.f0;
  }

  private static int rangeOf(Long key, int ranges) {
    return (int) (key / (Long.MAX_VALUE / ranges + 1));
  }

  private static long checksumOf(Tuple2<Long, byte[]> record) {
    return record.f0 ^ Arrays.hashCode(record.f1);
  }

  private static final class Generate extends RichMapFunction<Long, Tuple2<Long, byte[]>> {
    private static final long serialVersionUID = 1L;
    private final LongCounter checksum = new LongCounter();

    @Override
    public void open(OpenContext context) {
      getRuntimeContext().addAccumulator("expected", checksum);
    }

    @Override
    public Tuple2<Long, byte[]> map(Long number) {
      SplittableRandom random = new SplittableRandom(number);
      Tuple2<Long, byte[]> record = Tuple2.of(random.nextLong() >>> 1, new byte[PAYLOAD_BYTES]);
      random.nextBytes(record.f1);
      checksum.add(checksumOf(record));
      return record;
    }
  }

  private static final class Verify extends RichMapFunction<Tuple2<Long, byte[]>, Long> {
    private static final long serialVersionUID = 1L;
    private final LongCounter checksum = new LongCounter();
    private int range;
    private int ranges;
    private long lastKey;

    @Override
    public void open(OpenContext context) {
      getRuntimeContext().addAccumulator("actual", checksum);
      range = getRuntimeContext().getTaskInfo().getIndexOfThisSubtask();
      ranges = getRuntimeContext().getTaskInfo().getNumberOfParallelSubtasks();
    }

    @Override
    public Long map(Tuple2<Long, byte[]> record) {
      if (record.f0 < lastKey || rangeOf(record.f0, ranges) != range) {
        throw new IllegalStateException("the key " + record.f0 + " is out of place");
      }
      lastKey = record.f0;
      checksum.add(checksumOf(record));
      return lastKey;
    }
  }
}
