package slotwise.hook.flink;

import java.lang.reflect.Field;
import java.lang.reflect.Method;
import slotwise.hook.common.HookException;

/** Reads Flink's private members, and sets none. It throws if a member is missing. */
final class Reflection {
  private Reflection() {}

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

  /** Calls the method that has this name and takes this many arguments. */
  static <T> T call(
      Object owner, Class<?> declarer, String name, Class<T> type, Object... arguments) {
    try {
      for (Method method : declarer.getDeclaredMethods()) {
        if (method.getName().equals(name) && method.getParameterCount() == arguments.length) {
          method.setAccessible(true);
          return type.cast(method.invoke(owner, arguments));
        }
      }
      throw new NoSuchMethodException(name);
    } catch (ReflectiveOperationException changed) {
      throw unrecognised(declarer, name);
    }
  }

  private static HookException unrecognised(Class<?> owner, String name) {
    return new HookException("this Flink's " + owner.getSimpleName() + " has no " + name);
  }
}
