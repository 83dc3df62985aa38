package slotwise.jobs;

import java.util.SplittableRandom;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.util.ratelimit.RateLimiterStrategy;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.connector.datagen.source.DataGeneratorSource;
import org.apache.flink.connector.datagen.source.GeneratorFunction;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;

/**
 * An endless stream with a chosen ailment, to be diagnosed. Its arguments are its name, the events
 * in a second, the microseconds of CPU and the milliseconds of sleep for each, the percentage that
 * goes to one key, how fast each source's backlog grows or -1 for no such figure, and whether the
 * whole job is one vertex.
 */
public final class Patient {
  private static final int KEYS = 10_000;

  /** Large events fill the buffers soon. */
  private static final int PAYLOAD_BYTES = 8192;

  private Patient() {}

  public static void main(String[] arguments) throws Exception {
    long workMicros = Long.parseLong(arguments[2]);
    long sleepMillis = Long.parseLong(arguments[3]);
    var source =
        new DataGeneratorSource<>(
            new Events(Integer.parseInt(arguments[4]), Long.parseLong(arguments[5])),
            Long.MAX_VALUE,
            RateLimiterStrategy.perSecond(Double.parseDouble(arguments[1])),
            Types.TUPLE(Types.INT, Types.PRIMITIVE_ARRAY(Types.BYTE)));
    StreamExecutionEnvironment flink = StreamExecutionEnvironment.getExecutionEnvironment();
    DataStream<Tuple2<Integer, byte[]>> events =
        flink.fromSource(source, WatermarkStrategy.noWatermarks(), arguments[0]);
    if (!Boolean.parseBoolean(arguments[6])) {
      events = events.keyBy(event -> event.f0, Types.INT);
    }
    events
        .map(event -> work(workMicros, sleepMillis), Types.LONG)
        .name("Work")
        .sinkTo(new DiscardingSink<>());
    flink.execute(arguments[0]);
  }

  private static long work(long micros, long sleepMillis) throws InterruptedException {
    if (sleepMillis > 0) {
      Thread.sleep(sleepMillis);
    }
    return Cpu.spend(micros);
  }

  private static final class Events implements GeneratorFunction<Long, Tuple2<Integer, byte[]>> {
    private static final long serialVersionUID = 1L;
    private final int skewPercent;
    private final long backlogGrowth;

    Events(int skewPercent, long backlogGrowth) {
      this.skewPercent = skewPercent;
      this.backlogGrowth = backlogGrowth;
    }

    @Override
    public void open(SourceReaderContext context) {
      long began = System.currentTimeMillis();
      if (backlogGrowth >= 0) {
        context
            .metricGroup()
            .setPendingRecordsGauge(
                () -> backlogGrowth * (System.currentTimeMillis() - began) / 1000);
      }
    }

    @Override
    public Tuple2<Integer, byte[]> map(Long number) {
      SplittableRandom random = new SplittableRandom(number);
      int key = random.nextInt(100) < skewPercent ? 0 : random.nextInt(KEYS);
      return Tuple2.of(key, new byte[PAYLOAD_BYTES]);
    }
  }
}
