package slotwise.jobs;

import java.io.IOException;
import java.time.Duration;
import java.util.SplittableRandom;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.api.common.serialization.DeserializationSchema;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.connector.base.DeliveryGuarantee;
import org.apache.flink.connector.kafka.sink.KafkaRecordSerializationSchema;
import org.apache.flink.connector.kafka.sink.KafkaSink;
import org.apache.flink.connector.kafka.source.KafkaSource;
import org.apache.flink.connector.kafka.source.reader.deserializer.KafkaRecordDeserializationSchema;
import org.apache.flink.formats.json.JsonDeserializationSchema;
import org.apache.flink.formats.json.JsonSerializationSchema;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.windowing.WindowFunction;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.apache.flink.util.Collector;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/**
 * Reads orders from Kafka, keeps a count and a profile of each account, and writes each region's
 * totals for each ten seconds to Kafka. Its arguments are the broker, the two topics and the
 * directory of {@link Positions} and {@link Ailments}.
 */
public final class Orders {
  static final int REGIONS = 64;

  /** With the feeder's 50,000 accounts, this makes 220 MB of state. */
  private static final int PROFILE_BYTES = 4400;

  private Orders() {}

  /** A record of the input. */
  public static final class Order {
    public int account;
    public String item;
    public long cents;
    public String currency;
    public String channel;
  }

  /** A record of the output. Seen sums, over the orders, how many their account had by then. */
  public static final class Totals {
    public int region;
    public long windowEnd;
    public long orders;
    public long seen;

    @Override
    public String toString() {
      return "region " + region + " until " + windowEnd + ": " + orders + " orders";
    }
  }

  public static void main(String[] arguments) throws Exception {
    KafkaSource<Order> source =
        KafkaSource.<Order>builder()
            .setBootstrapServers(arguments[0])
            .setTopics(arguments[1])
            .setDeserializer(new Parser(arguments[3]))
            .build();
    KafkaSink<Totals> sink =
        KafkaSink.<Totals>builder()
            .setBootstrapServers(arguments[0])
            .setDeliveryGuarantee(DeliveryGuarantee.AT_LEAST_ONCE)
            .setRecordSerializer(
                KafkaRecordSerializationSchema.<Totals>builder()
                    .setTopic(arguments[2])
                    .setValueSerializationSchema(new JsonSerializationSchema<Totals>())
                    .build())
            .build();
    StreamExecutionEnvironment flink = StreamExecutionEnvironment.getExecutionEnvironment();
    flink
        .fromSource(source, WatermarkStrategy.forMonotonousTimestamps(), "orders")
        .keyBy(order -> order.account)
        .map(new Accounts(arguments[3]))
        .name("accounts")
        .keyBy(totals -> totals.region)
        .window(TumblingEventTimeWindows.of(Duration.ofSeconds(10)))
        .reduce(Orders::add, new WindowEnd(arguments[3]))
        .name("regions")
        .sinkTo(sink)
        .name("totals");
    flink.execute("Orders");
  }

  /** It is random, so that RocksDB can't compress it. */
  static byte[] profileOf(int account) {
    byte[] profile = new byte[PROFILE_BYTES];
    new SplittableRandom(account).nextBytes(profile);
    return profile;
  }

  private static Totals add(Totals sum, Totals more) {
    sum.orders += more.orders;
    sum.seen += more.seen;
    return sum;
  }

  private static final class Parser implements KafkaRecordDeserializationSchema<Order> {
    private static final long serialVersionUID = 1;

    private final JsonDeserializationSchema<Order> json =
        new JsonDeserializationSchema<>(Order.class);
    private final String sharedDirectory;
    private transient Positions positions;
    private transient Ailments ailments;

    Parser(String sharedDirectory) {
      this.sharedDirectory = sharedDirectory;
    }

    @Override
    public void open(DeserializationSchema.InitializationContext context) throws IOException {
      json.open(context);
      positions = new Positions(sharedDirectory);
      ailments = new Ailments(sharedDirectory);
    }

    @Override
    public void deserialize(ConsumerRecord<byte[], byte[]> record, Collector<Order> out)
        throws IOException {
      ailments.beforeReading();
      out.collect(json.deserialize(record.value()));
      positions.noteRead(record.partition(), record.offset());
    }

    @Override
    public TypeInformation<Order> getProducedType() {
      return json.getProducedType();
    }
  }

  private static final class Accounts extends RichMapFunction<Order, Totals> {
    private static final long serialVersionUID = 1;

    private final String sharedDirectory;
    private transient Ailments ailments;
    private transient int subtask;
    private transient ValueState<Long> count;
    private transient ValueState<byte[]> profile;

    Accounts(String sharedDirectory) {
      this.sharedDirectory = sharedDirectory;
    }

    @Override
    public void open(OpenContext context) throws IOException {
      ailments = new Ailments(sharedDirectory);
      subtask = getRuntimeContext().getTaskInfo().getIndexOfThisSubtask();
      count = getRuntimeContext().getState(new ValueStateDescriptor<>("count", Long.class));
      profile = getRuntimeContext().getState(new ValueStateDescriptor<>("profile", byte[].class));
    }

    @Override
    public Totals map(Order order) throws IOException {
      ailments.beforeRecord(subtask);
      Long before = count.value();
      if (before == null) {
        profile.update(profileOf(order.account));
      }
      Totals one = new Totals();
      one.region = order.account % REGIONS;
      one.orders = 1;
      one.seen = before == null ? 1 : before + 1;
      count.update(one.seen);
      return one;
    }
  }

  private static final class WindowEnd
      implements WindowFunction<Totals, Totals, Integer, TimeWindow> {
    private static final long serialVersionUID = 1;

    private final String sharedDirectory;
    private transient Ailments ailments;

    WindowEnd(String sharedDirectory) {
      this.sharedDirectory = sharedDirectory;
    }

    @Override
    public void apply(
        Integer region, TimeWindow window, Iterable<Totals> reduced, Collector<Totals> out)
        throws IOException {
      if (ailments == null) {
        ailments = new Ailments(sharedDirectory);
      }
      ailments.beforeWindow();
      Totals totals = reduced.iterator().next();
      totals.windowEnd = window.getEnd();
      out.collect(totals);
    }
  }
}
