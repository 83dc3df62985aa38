package slotwise.jobs;

import java.io.IOException;
import java.util.SplittableRandom;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.connector.source.util.ratelimit.RateLimiterStrategy;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.connector.datagen.source.DataGeneratorSource;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.util.Collector;

/**
 * A stateful stream that arrives at a fixed rate, and counts its events by key. Its arguments are
 * the events of each key, the events in a second, and the percentage that goes to one extra key. A
 * fourth gives the count a parallelism of its own. It fails if a final count is not exact, and
 * notes each key that it has checked.
 */
public final class Tally {
  private static final int KEYS = 600;
  private static final int SKEWED_KEY = -1;

  /** Large events keep few in flight, so that a checkpoint gets through under back-pressure. */
  private static final int PAYLOAD_BYTES = 8192;

  private static final int STEPS_OF_WORK = 1_500_000;

  private Tally() {}

  public static void main(String[] arguments) throws Exception {
    long eventsOfAKey = Long.parseLong(arguments[0]);
    int skewPercent = Integer.parseInt(arguments[2]);
    var events =
        new DataGeneratorSource<Tuple2<Integer, byte[]>>(
            number -> Tuple2.of(keyOf(number, skewPercent), new byte[PAYLOAD_BYTES]),
            eventsOfAKey * KEYS,
            RateLimiterStrategy.perSecond(Double.parseDouble(arguments[1])),
            Types.TUPLE(Types.INT, Types.PRIMITIVE_ARRAY(Types.BYTE)));
    StreamExecutionEnvironment flink = StreamExecutionEnvironment.getExecutionEnvironment();
    int counters = arguments.length > 3 ? Integer.parseInt(arguments[3]) : flink.getParallelism();
    flink
        .fromSource(events, WatermarkStrategy.noWatermarks(), "Events")
        .keyBy(event -> event.f0, Types.INT)
        .process(new Count(eventsOfAKey))
        .name("Count")
        .setParallelism(counters)
        .sinkTo(new DiscardingSink<>())
        .setParallelism(counters);
    flink.execute("Tally");
  }

  private static int keyOf(long number, int skewPercent) {
    return new SplittableRandom(number).nextInt(100) < skewPercent
        ? SKEWED_KEY
        : (int) (number % KEYS);
  }

  private static final class Count
      extends KeyedProcessFunction<Integer, Tuple2<Integer, byte[]>, Long> {
    private static final long serialVersionUID = 1L;
    private static final long END_OF_INPUT = Long.MAX_VALUE;
    private final long eventsOfAKey;
    private transient ValueState<Long> count;

    Count(long eventsOfAKey) {
      this.eventsOfAKey = eventsOfAKey;
    }

    @Override
    public void open(OpenContext context) throws IOException {
      Notes.writeStart(getRuntimeContext());
      count = getRuntimeContext().getState(new ValueStateDescriptor<>("count", Types.LONG));
    }

    @Override
    public void processElement(Tuple2<Integer, byte[]> event, Context context, Collector<Long> out)
        throws Exception {
      Long seen = count.value();
      if (seen == null) {
        context.timerService().registerEventTimeTimer(END_OF_INPUT);
      }
      count.update(seen == null ? 1 : seen + 1);
      long scrambled = event.f0 | 1L;
      for (int i = 0; i < STEPS_OF_WORK; i++) {
        scrambled = scrambled * 6364136223846793005L + (scrambled >>> 29);
      }
      out.collect(scrambled);
    }

    @Override
    public void onTimer(long time, OnTimerContext context, Collector<Long> out) throws Exception {
      if (count.value() != eventsOfAKey) {
        throw new IllegalStateException(
            "key " + context.getCurrentKey() + " has " + count.value() + " events");
      }
      // An accumulator would lose the keys that were checked before a late restart.
      Notes.write(getRuntimeContext(), "checked", context.getCurrentKey());
    }
  }
}
