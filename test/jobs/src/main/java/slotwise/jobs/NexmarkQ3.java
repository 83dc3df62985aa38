package slotwise.jobs;

import org.apache.flink.api.common.accumulators.LongCounter;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichFilterFunction;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.co.RichCoFlatMapFunction;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.util.Collector;
import slotwise.jobs.Nexmark.Event;
import slotwise.jobs.Nexmark.Kind;

/**
 * Joins the auctions of one category with their sellers in three regions, like Nexmark's query 3.
 * Its argument is the number of events. The pairs are right if {@code expected} equals {@code
 * actual}.
 */
public final class NexmarkQ3 {
  private static final int WANTED_CATEGORY = 0;
  private static final int LOCAL_REGIONS = 3;

  private NexmarkQ3() {}

  public static void main(String[] arguments) throws Exception {
    StreamExecutionEnvironment flink = StreamExecutionEnvironment.getExecutionEnvironment();
    DataStream<Event> events = Nexmark.stream(flink, Long.parseLong(arguments[0]));
    events
        .filter(NexmarkQ3::isLocalPerson)
        .connect(events.filter(new WantedAuctions()))
        .keyBy(seller -> seller.person, auction -> auction.person, Types.LONG)
        .flatMap(new Join())
        .name("Join")
        .sinkTo(new DiscardingSink<>());
    flink.execute("NexmarkQ3");
  }

  private static boolean isLocalPerson(Event event) {
    return event.kind == Kind.PERSON && event.region < LOCAL_REGIONS;
  }

  private static long checksumOf(String seller, long auction) {
    return seller.hashCode() * (auction + 1);
  }

  /** Also works out what the join should find, by generating each auction's seller again. */
  private static final class WantedAuctions extends RichFilterFunction<Event> {
    private static final long serialVersionUID = 1L;
    private final LongCounter checksum = new LongCounter();

    @Override
    public void open(OpenContext context) {
      getRuntimeContext().addAccumulator("expected", checksum);
    }

    @Override
    public boolean filter(Event event) {
      if (event.kind != Kind.AUCTION || event.category != WANTED_CATEGORY) {
        return false;
      }
      Event seller = Nexmark.personWithId(event.person);
      if (isLocalPerson(seller)) {
        checksum.add(checksumOf(seller.text, event.auction));
      }
      return true;
    }
  }

  private static final class Join
      extends RichCoFlatMapFunction<Event, Event, Tuple2<String, Long>> {
    private static final long serialVersionUID = 1L;
    private final LongCounter checksum = new LongCounter();
    private transient ValueState<String> sellerName;
    private transient ListState<Long> waitingAuctions;

    @Override
    public void open(OpenContext context) {
      getRuntimeContext().addAccumulator("actual", checksum);
      sellerName = getRuntimeContext().getState(new ValueStateDescriptor<>("name", Types.STRING));
      waitingAuctions =
          getRuntimeContext().getListState(new ListStateDescriptor<>("waiting", Types.LONG));
    }

    @Override
    public void flatMap1(Event seller, Collector<Tuple2<String, Long>> out) throws Exception {
      sellerName.update(seller.text);
      for (long auction : waitingAuctions.get()) {
        emit(seller.text, auction, out);
      }
      waitingAuctions.clear();
    }

    @Override
    public void flatMap2(Event event, Collector<Tuple2<String, Long>> out) throws Exception {
      String seller = sellerName.value();
      if (seller == null) {
        waitingAuctions.add(event.auction);
      } else {
        emit(seller, event.auction, out);
      }
    }

    private void emit(String seller, long auction, Collector<Tuple2<String, Long>> out) {
      checksum.add(checksumOf(seller, auction));
      out.collect(Tuple2.of(seller, auction));
    }
  }
}
