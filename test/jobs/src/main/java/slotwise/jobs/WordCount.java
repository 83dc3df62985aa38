package slotwise.jobs;

import java.util.SplittableRandom;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.api.common.accumulators.LongCounter;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichFlatMapFunction;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.util.Collector;

/**
 * Counts the words of generated lines. Its arguments are STREAMING or BATCH, and the number of
 * lines. The counts are right if the accumulators {@code expected} and {@code actual} are equal.
 */
public final class WordCount {
  private static final int WORDS_IN_A_LINE = 10;
  private static final int VOCABULARY = 10_000;

  private WordCount() {}

  public static void main(String[] arguments) throws Exception {
    StreamExecutionEnvironment flink = StreamExecutionEnvironment.getExecutionEnvironment();
    flink.setRuntimeMode(RuntimeExecutionMode.valueOf(arguments[0]));
    flink
        .fromSequence(1, Long.parseLong(arguments[1]))
        .map(WordCount::line)
        .flatMap(new Split())
        .keyBy(word -> word, Types.STRING)
        .process(new Count())
        .sinkTo(new DiscardingSink<>());
    flink.execute("WordCount");
  }

  private static String line(long number) {
    SplittableRandom random = new SplittableRandom(number);
    StringBuilder line = new StringBuilder();
    for (int i = 0; i < WORDS_IN_A_LINE; i++) {
      line.append("word").append(random.nextInt(VOCABULARY)).append(' ');
    }
    return line.toString();
  }

  private static final class Split extends RichFlatMapFunction<String, String> {
    private static final long serialVersionUID = 1L;
    private final LongCounter checksum = new LongCounter();

    @Override
    public void open(OpenContext context) {
      getRuntimeContext().addAccumulator("expected", checksum);
    }

    @Override
    public void flatMap(String line, Collector<String> words) {
      for (String word : line.split(" ")) {
        checksum.add(word.hashCode());
        words.collect(word);
      }
    }
  }

  private static final class Count
      extends KeyedProcessFunction<String, String, Tuple2<String, Long>> {
    private static final long serialVersionUID = 1L;
    private static final long END_OF_INPUT = Long.MAX_VALUE;
    private final LongCounter checksum = new LongCounter();
    private transient ValueState<Long> count;

    @Override
    public void open(OpenContext context) {
      getRuntimeContext().addAccumulator("actual", checksum);
      count = getRuntimeContext().getState(new ValueStateDescriptor<>("count", Types.LONG));
    }

    @Override
    public void processElement(String word, Context context, Collector<Tuple2<String, Long>> out)
        throws Exception {
      Long seen = count.value();
      if (seen == null) {
        context.timerService().registerEventTimeTimer(END_OF_INPUT);
      }
      count.update(seen == null ? 1 : seen + 1);
    }

    @Override
    public void onTimer(long time, OnTimerContext context, Collector<Tuple2<String, Long>> out)
        throws Exception {
      checksum.add(context.getCurrentKey().hashCode() * count.value());
      out.collect(Tuple2.of(context.getCurrentKey(), count.value()));
    }
  }
}
