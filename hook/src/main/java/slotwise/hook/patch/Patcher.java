package slotwise.hook.patch;

import java.io.IOException;
import java.io.InputStream;
import java.lang.instrument.ClassFileTransformer;
import java.security.ProtectionDomain;
import java.util.Properties;
import slotwise.hook.common.HookException;

/** Applies the patches as Flink's classes load. */
public final class Patcher implements ClassFileTransformer {
  private final ClassLoader flinkLoader;

  private Patcher(ClassLoader flinkLoader) {
    this.flinkLoader = flinkLoader;
  }

  /** Tries the patches first, so that a JobManager is patched wholly or not at all. */
  public static Patcher forFlinkIn(ClassLoader loader) throws IOException {
    Properties build = new Properties();
    try (InputStream file = open(loader, ".flink-runtime.version.properties")) {
      build.load(file);
    }
    String version = build.getProperty("project.version", "of no known version");
    if (!version.matches("(1\\.20|2\\.\\d+)\\b.*")) {
      throw new HookException("the hook supports Flink 1.20 and 2.x, and this is Flink " + version);
    }
    for (Patch patch : Patch.values()) {
      // If one fails later, the JVM loads that class as it is.
      if (patch.isOptional()) {
        continue;
      }
      try (InputStream file = open(loader, patch.className() + ".class")) {
        patch.applyTo(file.readAllBytes());
      }
    }
    return new Patcher(loader);
  }

  private static InputStream open(ClassLoader loader, String name) {
    InputStream file = loader.getResourceAsStream(name);
    if (file == null) {
      throw new HookException("this is not a Flink that the hook recognises: it has no " + name);
    }
    return file;
  }

  @Override
  public byte[] transform(
      ClassLoader loader, String name, Class<?> redefined, ProtectionDomain domain, byte[] code) {
    byte[] patched = null;
    for (Patch patch : Patch.values()) {
      // A copy of Flink in a job's own class loader may be any version.
      if (loader == flinkLoader && patch.className().equals(name)) {
        patched = patch.applyTo(patched == null ? code : patched);
      }
    }
    return patched;
  }
}
