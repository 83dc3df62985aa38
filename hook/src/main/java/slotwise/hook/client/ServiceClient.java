package slotwise.hook.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.HttpURLConnection;
import java.time.Duration;
import slotwise.hook.common.HookConfig;
import slotwise.hook.common.HookException;

/** Blocking HTTP calls to the service. Never call it on one of Flink's threads. */
public final class ServiceClient {
  private static final int MAX_ANSWER_BYTES = 32 << 20;
  private static final Duration BACKGROUND_TIMEOUT = Duration.ofSeconds(5);

  private final HookConfig config;
  private final Credentials credentials;
  private volatile String cluster;

  public ServiceClient(HookConfig config) {
    this.config = config;
    credentials = new Credentials(config);
    cluster = config.cluster;
  }

  public OrderingAnswer requestOrdering(OrderingRequest request, Duration timeout)
      throws IOException {
    return OrderingAnswer.parse(post(cluster, "orderings", request, timeout));
  }

  public Assignment requestAssignment(Layout layout, Duration timeout) throws IOException {
    return Assignment.parse(post(cluster, "assignments", layout, timeout));
  }

  public void report(Outcome outcome) throws IOException {
    post(cluster, "outcomes", outcome, BACKGROUND_TIMEOUT);
  }

  public CheckInReply checkIn(CheckIn message) throws IOException {
    String body = post(config.cluster, "check-ins", message, BACKGROUND_TIMEOUT);
    CheckInReply reply = CheckInReply.parse(body);
    // The service renames a cluster if one in another namespace already has its name.
    cluster = reply.cluster;
    return reply;
  }

  /** Loads the JSON and HTTP classes that a request needs, and sends only a health check. */
  public void warmUp(OrderingRequest sample) throws IOException {
    Json.GSON.toJson(sample);
    read(open("healthz", BACKGROUND_TIMEOUT), BACKGROUND_TIMEOUT);
  }

  /** Returns the body of a successful reply. */
  private String post(String name, String route, Object message, Duration timeout)
      throws IOException {
    String json = Json.GSON.toJson(message);
    HttpURLConnection connection = open("api/v1/clusters/" + name + "/" + route, timeout);
    connection.setRequestMethod("POST");
    connection.setRequestProperty("Content-Type", "application/json");
    connection.setDoOutput(true);
    try (OutputStream body = connection.getOutputStream()) {
      body.write(json.getBytes(UTF_8));
    }
    return read(connection, timeout);
  }

  private HttpURLConnection open(String path, Duration timeout) throws IOException {
    HttpURLConnection connection =
        (HttpURLConnection) config.service.resolve(path).toURL().openConnection();
    connection.setConnectTimeout((int) timeout.toMillis());
    connection.setReadTimeout((int) timeout.toMillis());
    connection.setInstanceFollowRedirects(false);
    connection.setRequestProperty("Accept", "application/json");
    credentials.addTo(connection);
    return connection;
  }

  /** The read timeout covers one read only, so an endless or very slow reply is cut off here. */
  private static String read(HttpURLConnection connection, Duration timeout) throws IOException {
    long start = System.nanoTime();
    int status = connection.getResponseCode();
    ByteArrayOutputStream body = new ByteArrayOutputStream();
    try (InputStream in =
        status < 400 ? connection.getInputStream() : connection.getErrorStream()) {
      byte[] chunk = new byte[8192];
      int length = in == null ? -1 : in.read(chunk);
      while (length >= 0) {
        body.write(chunk, 0, length);
        if (body.size() > MAX_ANSWER_BYTES || System.nanoTime() - start > timeout.toNanos()) {
          connection.disconnect();
          throw new HookException("the answer does not end");
        }
        length = in.read(chunk);
      }
    }
    if (status / 100 != 2) {
      throw new HookException("the service answered " + status + " " + body.toString(UTF_8));
    }
    return body.toString(UTF_8);
  }
}
