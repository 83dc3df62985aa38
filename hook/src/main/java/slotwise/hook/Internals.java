package slotwise.hook;

import java.lang.reflect.Field;
import java.lang.reflect.Method;

/** Reads what Flink keeps private. It never writes, and a name that is gone is an exception. */
final class Internals {
  private Internals() {}

  static <T> T field(Object owner, String name, Class<T> type) {
    try {
      for (Class<?> level = owner.getClass(); level != null; level = level.getSuperclass()) {
        for (Field field : level.getDeclaredFields()) {
          if (field.getName().equals(name)) {
            field.setAccessible(true);
            return type.cast(field.get(owner));
          }
        }
      }
      throw new NoSuchFieldException(name);
    } catch (ReflectiveOperationException changed) {
      throw unrecognised(owner.getClass(), name);
    }
  }

  static <T> T call(Object owner, Class<?> declarer, String name, Class<T> type) {
    try {
      Method method = declarer.getDeclaredMethod(name);
      method.setAccessible(true);
      return type.cast(method.invoke(owner));
    } catch (ReflectiveOperationException changed) {
      throw unrecognised(declarer, name);
    }
  }

  private static HookException unrecognised(Class<?> owner, String name) {
    return new HookException("this Flink's " + owner.getSimpleName() + " has no " + name);
  }
}
