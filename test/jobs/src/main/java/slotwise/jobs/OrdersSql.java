package slotwise.jobs;

import java.io.IOException;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.functions.AggregateFunction;
import org.apache.flink.table.functions.FunctionContext;
import org.apache.flink.table.functions.ScalarFunction;

/** The twin of {@link Orders} in SQL, with the same arguments, state and output. */
public final class OrdersSql {
  private OrdersSql() {}

  public static void main(String[] arguments) {
    TableEnvironment tables = TableEnvironment.create(EnvironmentSettings.inStreamingMode());
    tables.getConfig().set("pipeline.name", "OrdersSql");
    tables.createTemporarySystemFunction("note_read", new NoteRead(arguments[3]));
    tables.createTemporarySystemFunction("count_with_profile", CountWithProfile.class);
    String inKafka =
        " WITH ('connector' = 'kafka', 'format' = 'json', 'properties.bootstrap.servers' = '"
            + arguments[0]
            + "', 'topic' = '";
    tables.executeSql(
        "CREATE TABLE orders (account INT, item STRING, cents BIGINT,"
            + " part INT METADATA FROM 'partition', place BIGINT METADATA FROM 'offset',"
            + " placed TIMESTAMP_LTZ(3) METADATA FROM 'timestamp',"
            + " WATERMARK FOR placed AS placed - INTERVAL '0.001' SECOND)"
            + inKafka
            + arguments[1]
            + "', 'scan.startup.mode' = 'earliest-offset')");
    tables.executeSql(
        "CREATE TABLE totals (region INT, windowEnd BIGINT, orders BIGINT, seen BIGINT)"
            + inKafka
            + arguments[2]
            + "')");
    tables.executeSql(
        "CREATE VIEW counted AS SELECT placed, MOD(account, "
            + Orders.REGIONS
            + ") AS region, count_with_profile(account)"
            + " OVER (PARTITION BY account ORDER BY placed ROWS UNBOUNDED PRECEDING) AS seen"
            + " FROM orders WHERE note_read(part, place)");
    tables.executeSql(
        "INSERT INTO totals"
            + " SELECT region, UNIX_TIMESTAMP(CAST(window_end AS STRING)), COUNT(*), SUM(seen)"
            + " FROM TABLE(TUMBLE(TABLE counted, DESCRIPTOR(placed), INTERVAL '10' SECOND))"
            + " GROUP BY region, window_start, window_end");
  }

  /** Lets each row pass. */
  public static final class NoteRead extends ScalarFunction {
    private static final long serialVersionUID = 1;

    private final String sharedDirectory;
    private transient Positions positions;

    public NoteRead(String sharedDirectory) {
      this.sharedDirectory = sharedDirectory;
    }

    @Override
    public void open(FunctionContext context) throws IOException {
      positions = new Positions(sharedDirectory);
    }

    public boolean eval(Integer partition, Long offset) {
      positions.noteRead(partition, offset);
      return true;
    }
  }

  /** The state of one account. */
  public static final class Account {
    public long count;
    public byte[] profile;
  }

  /** Counts an account's orders. */
  public static final class CountWithProfile extends AggregateFunction<Long, Account> {
    private static final long serialVersionUID = 1;

    @Override
    public Account createAccumulator() {
      return new Account();
    }

    public void accumulate(Account state, Integer account) {
      if (state.profile == null) {
        state.profile = Orders.profileOf(account);
      }
      state.count++;
    }

    @Override
    public Long getValue(Account state) {
      return state.count;
    }
  }
}
