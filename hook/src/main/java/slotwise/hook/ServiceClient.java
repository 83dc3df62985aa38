package slotwise.hook;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.HttpURLConnection;
import java.time.Duration;

/** Blocking HTTP calls to the service. Never call it on one of Flink's threads. */
final class ServiceClient {
  private static final int LARGEST_ANSWER = 32 << 20;

  private final HookConfig config;
  private final Credentials credentials;
  private volatile String cluster;

  ServiceClient(HookConfig config) {
    this.config = config;
    credentials = new Credentials(config);
    cluster = config.cluster;
  }

  /** The service names a cluster anew if one in another namespace has its name. */
  void useName(String name) {
    cluster = name;
  }

  String checkIn(String json, Duration timeout) throws IOException {
    return post(config.cluster, "check-ins", json, timeout);
  }

  void ping(Duration timeout) throws IOException {
    read(open("healthz", timeout), timeout);
  }

  /** Posts to a route under this cluster, and returns the body of a successful reply. */
  String post(String route, String json, Duration timeout) throws IOException {
    return post(cluster, route, json, timeout);
  }

  private String post(String name, String route, String json, Duration timeout) throws IOException {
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

  /** The read timeout covers one read only, so an endless or dripping reply is cut off here. */
  private static String read(HttpURLConnection connection, Duration timeout) throws IOException {
    long start = System.nanoTime();
    int status = connection.getResponseCode();
    ByteArrayOutputStream body = new ByteArrayOutputStream();
    try (InputStream in =
        status < 400 ? connection.getInputStream() : connection.getErrorStream()) {
      byte[] chunk = new byte[8192];
      for (int length; in != null && (length = in.read(chunk)) >= 0; ) {
        body.write(chunk, 0, length);
        if (body.size() > LARGEST_ANSWER || System.nanoTime() - start > timeout.toNanos()) {
          connection.disconnect();
          throw new HookException("the answer does not end");
        }
      }
    }
    if (status / 100 != 2) {
      throw new HookException("the service answered " + status + " " + body.toString(UTF_8));
    }
    return body.toString(UTF_8);
  }
}
