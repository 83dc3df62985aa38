package slotwise.jobs;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;

/** Tells the lab how far the source has read, through a file that both have in memory. */
final class Positions {
  private final ByteBuffer offsets;

  Positions(String directory) throws IOException {
    offsets = map(directory, "positions");
  }

  static ByteBuffer map(String directory, String file) throws IOException {
    try (FileChannel channel =
        FileChannel.open(
            Path.of(directory, file), StandardOpenOption.READ, StandardOpenOption.WRITE)) {
      return channel.map(FileChannel.MapMode.READ_WRITE, 0, channel.size());
    }
  }

  void noteRead(int partition, long offset) {
    offsets.putLong(Long.BYTES * partition, offset + 1);
  }
}
