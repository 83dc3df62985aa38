package slotwise.hook.client;

/** Tells the service whether Flink used the answer to an {@link OrderingRequest}. */
public final class Outcome {
  public String requestId;
  public boolean applied;
  public String reason;
  public long elapsedMillis;
}
