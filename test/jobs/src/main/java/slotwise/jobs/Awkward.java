package slotwise.jobs;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.connector.source.util.ratelimit.RateLimiterStrategy;
import org.apache.flink.connector.datagen.source.DataGeneratorSource;
import org.apache.flink.runtime.state.FunctionInitializationContext;
import org.apache.flink.runtime.state.FunctionSnapshotContext;
import org.apache.flink.streaming.api.checkpoint.CheckpointedFunction;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;

/**
 * An endless trickle that is hard to move. Its arguments are the seconds that a snapshot takes, the
 * seconds that closing takes, and whether it has a part that finishes, in a slot of its own. A
 * subtask fails if it starts before its last attempt has closed.
 */
public final class Awkward {
  private Awkward() {}

  public static void main(String[] arguments) throws Exception {
    StreamExecutionEnvironment flink = StreamExecutionEnvironment.getExecutionEnvironment();
    var trickle =
        new DataGeneratorSource<Long>(
            number -> number, Long.MAX_VALUE, RateLimiterStrategy.perSecond(12), Types.LONG);
    flink
        .fromSource(trickle, WatermarkStrategy.noWatermarks(), "Trickle")
        .rebalance()
        .map(new Dawdle(Long.parseLong(arguments[0]), Long.parseLong(arguments[1])))
        .name("Dawdle")
        .sinkTo(new DiscardingSink<>());
    if (Boolean.parseBoolean(arguments[2])) {
      flink
          .fromSequence(1, 1)
          .setParallelism(1)
          .slotSharingGroup("once")
          .sinkTo(new DiscardingSink<>())
          .setParallelism(1);
    }
    flink.execute("Awkward");
  }

  private static final class Dawdle extends RichMapFunction<Long, Long>
      implements CheckpointedFunction {
    private static final long serialVersionUID = 1L;
    private final long snapshotSeconds;
    private final long closeSeconds;
    private transient Path openMark;

    Dawdle(long snapshotSeconds, long closeSeconds) {
      this.snapshotSeconds = snapshotSeconds;
      this.closeSeconds = closeSeconds;
    }

    @Override
    public void open(OpenContext context) throws IOException {
      int subtask = getRuntimeContext().getTaskInfo().getIndexOfThisSubtask();
      if (closeSeconds > 0) {
        openMark = Files.createFile(Notes.path(getRuntimeContext(), "open", subtask));
      }
      Notes.writeStart(getRuntimeContext());
    }

    @Override
    public Long map(Long number) {
      return number;
    }

    @Override
    public void initializeState(FunctionInitializationContext context) {}

    @Override
    public void snapshotState(FunctionSnapshotContext context) throws InterruptedException {
      TimeUnit.SECONDS.sleep(snapshotSeconds);
    }

    @Override
    public void close() throws IOException {
      if (openMark != null) {
        // Unlike a sleep, this outlasts the interrupts with which Flink cancels a task.
        new CompletableFuture<Void>()
            .completeOnTimeout(null, closeSeconds, TimeUnit.SECONDS)
            .join();
        Files.delete(openMark);
      }
    }
  }
}
