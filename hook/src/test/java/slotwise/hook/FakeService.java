package slotwise.hook;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.jupiter.api.Assertions.assertNotNull;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpHandler;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;

/** A service on loopback that answers as a test tells it to, and keeps what it is sent. */
public final class FakeService implements AutoCloseable {
  private final HttpServer server;
  private final ExecutorService threads = Executors.newCachedThreadPool();
  private final BlockingQueue<JsonObject> requests = new LinkedBlockingQueue<>();
  private final BlockingQueue<JsonObject> outcomes = new LinkedBlockingQueue<>();
  private final BlockingQueue<JsonObject> checkIns = new LinkedBlockingQueue<>();

  public FakeService(HttpHandler orderings) throws IOException {
    this(orderings, answering(404, ""));
  }

  public FakeService(HttpHandler orderings, HttpHandler checkInReplies) throws IOException {
    server = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
    server.setExecutor(threads);
    record("orderings", requests, orderings);
    record("assignments", requests, orderings);
    record("outcomes", outcomes, answering(200, "{}"));
    record("check-ins", checkIns, checkInReplies);
    server.start();
  }

  /** Single quotes in the body stand for double ones. */
  public static HttpHandler answering(int status, String body) {
    return exchange -> {
      exchange.sendResponseHeaders(status, 0);
      exchange.getResponseBody().write(body.replace('\'', '"').getBytes(UTF_8));
      exchange.close();
    };
  }

  public String url() {
    return "http://127.0.0.1:" + server.getAddress().getPort();
  }

  public JsonObject nextRequest() throws InterruptedException {
    return next(requests);
  }

  public JsonObject nextOutcome() throws InterruptedException {
    return next(outcomes);
  }

  public JsonObject nextCheckIn() throws InterruptedException {
    return next(checkIns);
  }

  public int unreadRequests() {
    return requests.size();
  }

  private static JsonObject next(BlockingQueue<JsonObject> messages) throws InterruptedException {
    JsonObject message = messages.poll(30, SECONDS);
    assertNotNull(message, "the hook sent nothing");
    return message;
  }

  private void record(String route, BlockingQueue<JsonObject> messages, HttpHandler handler) {
    server.createContext(
        "/api/v1/clusters/default/" + route,
        (HttpExchange exchange) -> {
          String body = new String(exchange.getRequestBody().readAllBytes(), UTF_8);
          messages.add(JsonParser.parseString(body).getAsJsonObject());
          handler.handle(exchange);
        });
  }

  @Override
  public void close() {
    server.stop(0);
    threads.shutdownNow();
  }
}
