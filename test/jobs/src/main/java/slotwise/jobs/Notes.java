package slotwise.jobs;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.flink.api.common.functions.RuntimeContext;

/** Empty files in the lab's directory. Unlike accumulators, they outlive a restart. */
final class Notes {
  private Notes() {}

  static Path path(RuntimeContext context, String kind, Object name) throws IOException {
    Path directory = Path.of("notes", context.getJobInfo().getJobId().toString(), kind);
    return Files.createDirectories(directory).resolve(name.toString());
  }

  static void write(RuntimeContext context, String kind, Object name) throws IOException {
    Files.write(path(context, kind, name), new byte[0]);
  }

  /** Notes the time of each start of a job, by one subtask. */
  static void writeStart(RuntimeContext context) throws IOException {
    if (context.getTaskInfo().getIndexOfThisSubtask() == 0) {
      write(context, "starts", System.currentTimeMillis());
    }
  }
}
