package slotwise.jobs;

import java.util.SplittableRandom;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.api.common.accumulators.LongCounter;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichFlatMapFunction;
import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.util.Collector;

/**
 * A CPU-bound batch job that searches generated pages for a pattern, and counts the matches by
 * their first letter. Its arguments are the number of pages, and the percentage of them that goes
 * to the first subtask on top of its share. Each page was counted once if {@code expected} equals
 * {@code actual}.
 */
public final class Grep {
  private static final int PAGE_LENGTH = 20_000;
  private static final Pattern WANTED = Pattern.compile("([a-h])[a-m]*q[n-z]+\\1");

  private Grep() {}

  public static void main(String[] arguments) throws Exception {
    int skewPercent = Integer.parseInt(arguments[1]);
    StreamExecutionEnvironment flink = StreamExecutionEnvironment.getExecutionEnvironment();
    flink.setRuntimeMode(RuntimeExecutionMode.BATCH);
    DataStream<Long> pages = flink.fromSequence(1, Long.parseLong(arguments[0]));
    if (skewPercent > 0) {
      pages =
          pages.partitionCustom(
              (Long page, int parts) -> page % 100 < skewPercent ? 0 : (int) (page % parts),
              page -> page);
    }
    pages
        .flatMap(new Search())
        .name("Search")
        .keyBy(match -> match.f0, Types.CHAR)
        .sum(1)
        .map(new Total())
        .sinkTo(new DiscardingSink<>());
    flink.execute("Grep");
  }

  private static String page(long number) {
    SplittableRandom random = new SplittableRandom(number);
    StringBuilder page = new StringBuilder(PAGE_LENGTH);
    for (int i = 0; i < PAGE_LENGTH; i++) {
      page.append((char) ('a' + random.nextInt(26)));
    }
    return page.toString();
  }

  private static final class Search extends RichFlatMapFunction<Long, Tuple2<Character, Long>> {
    private static final long serialVersionUID = 1L;
    private final LongCounter matches = new LongCounter();

    @Override
    public void open(OpenContext context) {
      getRuntimeContext().addAccumulator("expected", matches);
    }

    @Override
    public void flatMap(Long number, Collector<Tuple2<Character, Long>> out) {
      for (Matcher match = WANTED.matcher(page(number)); match.find(); ) {
        matches.add(1);
        out.collect(Tuple2.of(match.group().charAt(0), 1L));
      }
    }
  }

  private static final class Total extends RichMapFunction<Tuple2<Character, Long>, Long> {
    private static final long serialVersionUID = 1L;
    private final LongCounter matches = new LongCounter();

    @Override
    public void open(OpenContext context) {
      getRuntimeContext().addAccumulator("actual", matches);
    }

    @Override
    public Long map(Tuple2<Character, Long> count) {
      matches.add(count.f1);
      return count.f1;
    }
  }
}
