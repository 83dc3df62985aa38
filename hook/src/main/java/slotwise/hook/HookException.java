package slotwise.hook;

/** A fault whose message is fit for an operator as it stands. */
final class HookException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  HookException(String message) {
    super(message);
  }
}
