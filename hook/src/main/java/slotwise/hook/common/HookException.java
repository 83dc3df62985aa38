package slotwise.hook.common;

/** A failure whose message can be shown to an operator as it is. */
public final class HookException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  public HookException(String message) {
    super(message);
  }
}
