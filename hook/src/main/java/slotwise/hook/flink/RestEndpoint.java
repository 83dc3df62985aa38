package slotwise.hook.flink;

import java.net.InetSocketAddress;
import org.apache.flink.runtime.webmonitor.WebMonitorEndpoint;

/** This JobManager's REST server. Its port may be one of a range, so the config does not tell. */
public final class RestEndpoint {
  private volatile WebMonitorEndpoint<?> server;

  public void attach(Object started) {
    if (started instanceof WebMonitorEndpoint) {
      server = (WebMonitorEndpoint<?>) started;
    }
  }

  /** It is null until the server listens. */
  public Integer port() {
    try {
      InetSocketAddress address = server == null ? null : server.getServerAddress();
      return address == null ? null : address.getPort();
    } catch (IllegalStateException notStarted) {
      return null;
    }
  }
}
