package slotwise.jobs;

import java.time.Duration;
import org.apache.flink.api.common.accumulators.LongCounter;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichFlatMapFunction;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.streaming.api.functions.windowing.ProcessWindowFunction;
import org.apache.flink.streaming.api.windowing.assigners.SlidingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.apache.flink.util.Collector;
import slotwise.jobs.Nexmark.Event;
import slotwise.jobs.Nexmark.Kind;

/**
 * Counts each auction's bids in sliding windows, and finds the hottest auction of each window, like
 * Nexmark's query 5. Its argument is the number of events. It fails on a wrong winner, and has
 * counted each bid in all of its windows if {@code expected} equals {@code actual}.
 */
public final class NexmarkQ5 {
  private static final int PERIODS_IN_A_WINDOW = 5;

  private NexmarkQ5() {}

  public static void main(String[] arguments) throws Exception {
    long events = Long.parseLong(arguments[0]);
    Duration slide = Duration.ofMillis(Nexmark.PERIOD_MILLIS);
    StreamExecutionEnvironment flink = StreamExecutionEnvironment.getExecutionEnvironment();
    Nexmark.stream(flink, events)
        .flatMap(new Bids())
        .keyBy(bid -> bid.f0, Types.LONG)
        .window(SlidingEventTimeWindows.of(slide.multipliedBy(PERIODS_IN_A_WINDOW), slide))
        .reduce((a, b) -> Tuple2.of(a.f0, a.f1 + b.f1), new Label())
        .name("Count")
        .keyBy(count -> count.windowStart, Types.LONG)
        .window(TumblingEventTimeWindows.of(slide))
        .reduce(NexmarkQ5::hotter, new Verify(events))
        .name("Hottest")
        .sinkTo(new DiscardingSink<>());
    flink.execute("NexmarkQ5");
  }

  /** The bids for one auction in one window. */
  public static final class Count {
    public long windowStart;
    public long auction;
    public long bids;

    /** Covers this auction's bids, and those of the auctions that it has beaten. */
    public long checksum;

    static Count of(long windowStart, long auction, long bids, long checksum) {
      Count count = new Count();
      count.windowStart = windowStart;
      count.auction = auction;
      count.bids = bids;
      count.checksum = checksum;
      return count;
    }
  }

  /** The newer auction wins a tie. */
  private static Count hotter(Count a, Count b) {
    boolean firstWins = a.bids == b.bids ? a.auction > b.auction : a.bids > b.bids;
    Count winner = firstWins ? a : b;
    return Count.of(winner.windowStart, winner.auction, winner.bids, a.checksum + b.checksum);
  }

  private static long checksumOf(long auction, long bids) {
    return (auction + 1) * bids;
  }

  private static final class Bids extends RichFlatMapFunction<Event, Tuple2<Long, Long>> {
    private static final long serialVersionUID = 1L;
    private final LongCounter checksum = new LongCounter();

    @Override
    public void open(OpenContext context) {
      getRuntimeContext().addAccumulator("expected", checksum);
    }

    @Override
    public void flatMap(Event event, Collector<Tuple2<Long, Long>> out) {
      if (event.kind == Kind.BID) {
        checksum.add(checksumOf(event.auction, PERIODS_IN_A_WINDOW));
        out.collect(Tuple2.of(event.auction, 1L));
      }
    }
  }

  private static final class Label
      extends ProcessWindowFunction<Tuple2<Long, Long>, Count, Long, TimeWindow> {
    private static final long serialVersionUID = 1L;

    @Override
    public void process(
        Long auction, Context context, Iterable<Tuple2<Long, Long>> sums, Collector<Count> out) {
      long bids = sums.iterator().next().f1;
      out.collect(Count.of(context.window().getStart(), auction, bids, checksumOf(auction, bids)));
    }
  }

  private static final class Verify extends ProcessWindowFunction<Count, Count, Long, TimeWindow> {
    private static final long serialVersionUID = 1L;
    private final long events;
    private final LongCounter checksum = new LongCounter();

    Verify(long events) {
      this.events = events;
    }

    @Override
    public void open(OpenContext context) {
      getRuntimeContext().addAccumulator("actual", checksum);
    }

    @Override
    public void process(
        Long start, Context context, Iterable<Count> winners, Collector<Count> out) {
      Count winner = winners.iterator().next();
      Count expected = hottestFavourite(start);
      if (winner.auction != expected.auction || winner.bids != expected.bids) {
        throw new IllegalStateException(
            String.format(
                "the window from %d ms has auction %d with %d bids on top, not %d with %d",
                start, winner.auction, winner.bids, expected.auction, expected.bids));
      }
      checksum.add(winner.checksum);
      out.collect(winner);
    }

    private Count hottestFavourite(long windowStart) {
      long firstPeriod = windowStart / Nexmark.PERIOD_MILLIS;
      Count hottest = new Count();
      for (long period = firstPeriod; period < firstPeriod + PERIODS_IN_A_WINDOW; period++) {
        long bids = Nexmark.bidsForFavourite(period, events);
        hottest = hotter(hottest, Count.of(windowStart, Nexmark.favouriteOf(period), bids, 0));
      }
      return hottest;
    }
  }
}
