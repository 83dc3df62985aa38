package slotwise.jobs;

import java.util.Arrays;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.stream.DoubleStream;
import org.apache.flink.api.common.functions.Partitioner;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/**
 * A row of vertices, each with its own parallelism and cost. Its arguments are the number of
 * records, the source's parallelism, and for each later vertex "parallelism:micros:sigma": the CPU
 * time of a record, and the spread of its subtasks' shares, which are log-normal.
 */
public final class Stages {
  /** Large records keep few in flight, so that the slowest subtask soon sets the pace of all. */
  private static final int PAYLOAD_BYTES = 4096;

  private static final TypeInformation<Tuple2<Long, byte[]>> RECORD =
      Types.TUPLE(Types.LONG, Types.PRIMITIVE_ARRAY(Types.BYTE));

  private Stages() {}

  public static void main(String[] arguments) throws Exception {
    long records = Long.parseLong(arguments[0]);
    int parallelism = Integer.parseInt(arguments[1]);
    StreamExecutionEnvironment flink = StreamExecutionEnvironment.getExecutionEnvironment();
    DataStream<Tuple2<Long, byte[]>> stream =
        flink
            .fromSequence(1, records)
            .setParallelism(parallelism)
            .map(number -> Tuple2.of(number, new byte[PAYLOAD_BYTES]), RECORD)
            .setParallelism(parallelism);
    for (int stage = 2; stage < arguments.length; stage++) {
      String[] parts = arguments[stage].split(":");
      parallelism = Integer.parseInt(parts[0]);
      long micros = Long.parseLong(parts[1]);
      stream =
          stream
              .partitionCustom(
                  new Shares(stage, parallelism, Double.parseDouble(parts[2])), record -> record.f0)
              .map(record -> spend(record, micros), RECORD)
              .name("Stage " + (stage - 1))
              .setParallelism(parallelism);
    }
    Counted.end(stream.map(record -> 1L).setParallelism(parallelism), records, parallelism);
    flink.execute();
  }

  private static <T> T spend(T record, long micros) {
    Cpu.spend(micros);
    return record;
  }

  /** The shares are the same in each run. */
  private static final class Shares implements Partitioner<Long> {
    private static final long serialVersionUID = 1L;
    private final long seed;
    private final double[] sums;

    Shares(long seed, int parallelism, double sigma) {
      this.seed = seed;
      DoubleStream normal = DoubleStream.generate(new Random(seed)::nextGaussian);
      sums = normal.limit(parallelism).map(value -> Math.exp(sigma * value)).toArray();
      Arrays.parallelPrefix(sums, Double::sum);
    }

    @Override
    public int partition(Long number, int partitions) {
      double point = new SplittableRandom(31 * number + seed).nextDouble(sums[partitions - 1]);
      int index = 0;
      while (sums[index] <= point) {
        index++;
      }
      return index;
    }
  }
}
