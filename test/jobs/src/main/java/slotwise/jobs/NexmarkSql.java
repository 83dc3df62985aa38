package slotwise.jobs;

import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.Table;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;

/**
 * Counts the bids of each auction in sliding windows, as Nexmark's Q5 does. Its argument is the
 * bids.
 */
public final class NexmarkSql {
  /** A window is this many slides long, so each bid is counted this often. */
  private static final int SLIDES = 5;

  private NexmarkSql() {}

  public static void main(String[] arguments) throws Exception {
    long bids = Long.parseLong(arguments[0]);
    StreamExecutionEnvironment flink = StreamExecutionEnvironment.getExecutionEnvironment();
    StreamTableEnvironment tables = StreamTableEnvironment.create(flink);
    tables.executeSql(
        "CREATE TABLE bids (auction INT, bidder BIGINT, price BIGINT, extra STRING,"
            + " placed AS CAST(LOCALTIMESTAMP AS TIMESTAMP(3)), WATERMARK FOR placed AS placed - INTERVAL '1' MINUTE)"
            + " WITH ('connector' = 'datagen', 'rows-per-second' = '1000000000',"
            + " 'fields.auction.min' = '1', 'fields.auction.max' = '1000', 'number-of-rows' = '"
            + bids
            + "')");
    Table counts =
        tables.sqlQuery(
            "SELECT COUNT(*) AS bids, MAX(price) AS highest, MAX(extra) AS remark"
                + " FROM TABLE(HOP(TABLE bids, DESCRIPTOR(placed), INTERVAL '2' SECOND, INTERVAL '"
                + 2 * SLIDES
                + "' SECOND)) GROUP BY auction, window_start, window_end");
    DataStream<Long> counted = tables.toDataStream(counts).map(row -> (Long) row.getField("bids"));
    Counted.end(counted, SLIDES * bids, flink.getParallelism());
    flink.execute();
  }
}
