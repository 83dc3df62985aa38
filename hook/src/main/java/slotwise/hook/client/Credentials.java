package slotwise.hook.client;

import java.io.IOException;
import java.io.InputStream;
import java.net.HttpURLConnection;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.util.Optional;
import javax.net.ssl.HttpsURLConnection;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocketFactory;
import javax.net.ssl.TrustManagerFactory;
import slotwise.hook.common.HookConfig;
import slotwise.hook.common.HookException;

/**
 * The hook's token, and the authorities that it trusts. Both are files, since Flink puts its
 * configuration on command lines and in its UI. Both may be renewed while Flink runs.
 */
final class Credentials {
  private final Optional<Path> tokenFile;
  private final Optional<Path> caFile;
  private FileTime loadedVersion;
  private SSLSocketFactory sockets;

  Credentials(HookConfig config) {
    tokenFile = config.tokenFile;
    caFile = config.caFile;
  }

  void addTo(HttpURLConnection connection) throws IOException {
    if (tokenFile.isPresent()) {
      String token = Files.readString(tokenFile.get()).replace("\ufeff", "").strip();
      // Java's own error for a bad header would show the token in the log.
      if (!token.matches("[!-~]+")) {
        throw new HookException("slotwise.token-file: it must hold one token, and nothing else");
      }
      connection.setRequestProperty("Authorization", "Bearer " + token);
    }
    if (caFile.isPresent() && connection instanceof HttpsURLConnection) {
      ((HttpsURLConnection) connection).setSSLSocketFactory(sockets(caFile.get()));
    }
  }

  /** The factory is cached, because Java reuses a connection only with the same one. */
  private synchronized SSLSocketFactory sockets(Path file) throws IOException {
    FileTime version = Files.getLastModifiedTime(file);
    if (!version.equals(loadedVersion)) {
      sockets = socketsTrusting(file);
      loadedVersion = version;
    }
    return sockets;
  }

  private static SSLSocketFactory socketsTrusting(Path file) throws IOException {
    try (InputStream pem = Files.newInputStream(file)) {
      KeyStore authorities = KeyStore.getInstance(KeyStore.getDefaultType());
      authorities.load(null, null);
      for (Certificate one : CertificateFactory.getInstance("X.509").generateCertificates(pem)) {
        authorities.setCertificateEntry("authority-" + authorities.size(), one);
      }
      var trust = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
      trust.init(authorities);
      SSLContext context = SSLContext.getInstance("TLS");
      context.init(null, trust.getTrustManagers(), null);
      return context.getSocketFactory();
    } catch (GeneralSecurityException invalid) {
      throw new HookException("slotwise.ca-file: " + invalid.getMessage());
    }
  }
}
