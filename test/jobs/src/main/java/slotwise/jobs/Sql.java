package slotwise.jobs;

import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.TableEnvironment;

/** Counts generated rows by key, for ever. Its argument is the rows in a second. */
public final class Sql {
  private Sql() {}

  public static void main(String[] arguments) {
    TableEnvironment tables = TableEnvironment.create(EnvironmentSettings.inStreamingMode());
    tables.executeSql(
        "CREATE TABLE bids (item INT) WITH ('connector' = 'datagen', 'fields.item.min' = '1',"
            + " 'fields.item.max' = '1000', 'rows-per-second' = '"
            + Integer.parseInt(arguments[0])
            + "')");
    tables.executeSql(
        "CREATE TABLE counts (item INT, bids BIGINT) WITH ('connector' = 'blackhole')");
    tables.executeSql("INSERT INTO counts SELECT item, COUNT(*) FROM bids GROUP BY item");
  }
}
