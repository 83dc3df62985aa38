package slotwise.jobs;

import java.util.Arrays;
import java.util.SplittableRandom;
import org.apache.flink.api.common.accumulators.LongCounter;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;

/**
 * Runs Lloyd's K-means on each of a number of generated data sets, its argument. Flink 2 has no
 * iterations, so a data set stays in one subtask. {@code actual} counts the centres found where one
 * was planted, and {@code expected} counts those planted.
 */
public final class KMeans {
  private static final int POINTS = 4_000;
  private static final int DIMENSIONS = 16;
  private static final int CENTRES = 16;
  private static final int ITERATIONS = 10;

  private KMeans() {}

  public static void main(String[] arguments) throws Exception {
    StreamExecutionEnvironment flink = StreamExecutionEnvironment.getExecutionEnvironment();
    flink
        .fromSequence(1, Long.parseLong(arguments[0]))
        .rebalance()
        .map(new Cluster())
        .sinkTo(new DiscardingSink<>());
    flink.execute("KMeans");
  }

  private static final class Cluster extends RichMapFunction<Long, Integer> {
    private static final long serialVersionUID = 1L;
    private final LongCounter planted = new LongCounter();
    private final LongCounter found = new LongCounter();

    @Override
    public void open(OpenContext context) {
      getRuntimeContext().addAccumulator("expected", planted);
      getRuntimeContext().addAccumulator("actual", found);
    }

    @Override
    public Integer map(Long seed) {
      SplittableRandom random = new SplittableRandom(seed);
      double[][] truth = new double[CENTRES][];
      Arrays.setAll(truth, i -> random.doubles(DIMENSIONS, 0, 1000).toArray());
      double[][] points = new double[POINTS][DIMENSIONS];
      for (int i = 0; i < POINTS; i++) {
        for (int d = 0; d < DIMENSIONS; d++) {
          points[i][d] = truth[i % CENTRES][d] + random.nextDouble(-10, 10);
        }
      }
      double[][] centres = Arrays.copyOf(points, CENTRES);
      for (int i = 0; i < ITERATIONS; i++) {
        centres = recentre(points, centres);
      }
      // One point is about 23 from its centre, and the mean of them all about 1.5.
      int hits = 0;
      for (int c = 0; c < CENTRES; c++) {
        hits += squaredDistance(centres[c], truth[c]) < 25 ? 1 : 0;
      }
      planted.add(CENTRES);
      found.add(hits);
      return hits;
    }
  }

  private static double[][] recentre(double[][] points, double[][] centres) {
    double[][] means = new double[CENTRES][DIMENSIONS];
    int[] members = new int[CENTRES];
    for (double[] point : points) {
      int nearest = nearest(point, centres);
      members[nearest]++;
      for (int d = 0; d < DIMENSIONS; d++) {
        means[nearest][d] += (point[d] - means[nearest][d]) / members[nearest];
      }
    }
    return means;
  }

  private static int nearest(double[] point, double[][] centres) {
    int nearest = 0;
    double least = Double.POSITIVE_INFINITY;
    for (int c = 0; c < centres.length; c++) {
      double distance = squaredDistance(point, centres[c]);
      if (distance < least) {
        nearest = c;
        least = distance;
      }
    }
    return nearest;
  }

  private static double squaredDistance(double[] a, double[] b) {
    double sum = 0;
    for (int d = 0; d < a.length; d++) {
      sum += (a[d] - b[d]) * (a[d] - b[d]);
    }
    return sum;
  }
}
