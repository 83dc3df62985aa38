package slotwise.hook.probe;

import java.util.ArrayList;
import java.util.List;
import java.util.function.DoubleSupplier;
import java.util.function.LongSupplier;
import org.apache.flink.metrics.Gauge;

/**
 * How much one counter has grown for each unit of another, since the newest earlier reading that is
 * old enough. So it needs no thread, and suits any number of readers. It is NaN if it is not known.
 */
final class Rate implements Gauge<Double> {
  /** Just under the 10 s after which Flink's REST API fetches metrics again. */
  private static final long WINDOW_NANOS = 9_500_000_000L;

  /** Bounds the samples that a frequent reader leaves. */
  private static final long NANOS_BETWEEN_SAMPLES = 1_000_000_000L;

  private final DoubleSupplier counted;
  private final DoubleSupplier units;
  private final LongSupplier clock;

  /** Oldest first, and never empty. */
  private final List<Sample> samples = new ArrayList<>();

  Rate(DoubleSupplier counted, DoubleSupplier units) {
    this(counted, units, System::nanoTime);
  }

  Rate(DoubleSupplier counted, DoubleSupplier units, LongSupplier clock) {
    this.counted = counted;
    this.units = units;
    this.clock = clock;
    samples.add(new Sample());
  }

  static Rate millisPerSecond(DoubleSupplier nanos) {
    return new Rate(nanos, () -> System.nanoTime() / 1000.0);
  }

  @Override
  public synchronized Double getValue() {
    Sample now = new Sample();
    while (samples.size() > 1 && now.nanos - samples.get(1).nanos >= WINDOW_NANOS) {
      samples.remove(0);
    }
    if (now.nanos - samples.get(samples.size() - 1).nanos >= NANOS_BETWEEN_SAMPLES) {
      samples.add(now);
    }
    Sample first = samples.get(0);
    double growth = now.count - first.count;
    if (growth == 0) {
      return 0.0;
    }
    return growth > 0 && now.unit > first.unit ? growth / (now.unit - first.unit) : Double.NaN;
  }

  private final class Sample {
    final long nanos = clock.getAsLong();
    final double count = counted.getAsDouble();
    final double unit = units.getAsDouble();
  }
}
