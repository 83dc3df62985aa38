package slotwise.hook.client;

import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.Strictness;
import java.util.Collection;

/** Binds messages to JSON by their field names. Each side ignores fields that it does not know. */
final class Json {
  static final Gson GSON =
      new GsonBuilder().setStrictness(Strictness.STRICT).disableHtmlEscaping().create();

  private Json() {}

  /** Gson accepts a missing field and a null, even in a list. This throws for either. */
  static void requirePresent(Object... values) {
    for (Object value : values) {
      if (value == null
          || (value instanceof Collection && ((Collection<?>) value).contains(null))) {
        throw new IllegalArgumentException("a value is missing or null");
      }
    }
  }
}
