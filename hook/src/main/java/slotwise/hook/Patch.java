package slotwise.hook;

import static org.objectweb.asm.Opcodes.ALOAD;
import static org.objectweb.asm.Opcodes.ASTORE;
import static org.objectweb.asm.Opcodes.CHECKCAST;
import static org.objectweb.asm.Opcodes.INVOKESTATIC;

import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;
import org.objectweb.asm.tree.TypeInsnNode;
import org.objectweb.asm.tree.VarInsnNode;

/**
 * The places where Flink calls {@link Bridge}. Each adds straight-line code and removes none, so
 * Flink's own logic and stack frames stay as they are.
 */
enum Patch {
  /** Hands over Flink's configuration, with any {@code -D} options already merged. */
  CONFIGURATION("resourcemanager/slotmanager/SlotManagerConfiguration") {
    @Override
    boolean edit(MethodNode method) {
      if (!isMethod(method, "fromConfiguration(Lorg/apache/flink/configuration/Configuration;")
          || (method.access & Opcodes.ACC_STATIC) == 0) {
        return false;
      }
      method.instructions.insert(callBridge("configure", 0, 1, "(" + OBJECT + ")V"));
      return true;
    }
  },

  /** Hands over job names, which the slot manager never sees. */
  JOB_NAME("metrics/groups/JobManagerMetricGroup") {
    @Override
    boolean edit(MethodNode method) {
      return callFirst(
          method, "addJob(Lorg/apache/flink/api/common/JobID;Ljava/lang/String;", "nameJob", 1, 2);
    }
  },

  /** Hands over a JobMaster, through which a move reaches its job. */
  JOB_START("jobmaster/JobMaster") {
    @Override
    boolean edit(MethodNode method) {
      return callFirst(method, "onStart()", "jobStarted", 0, 1);
    }
  },

  JOB_STOP("jobmaster/JobMaster") {
    @Override
    boolean edit(MethodNode method) {
      return callFirst(method, "onStop()", "jobStopped", 0, 1);
    }
  },

  /** Hands over the slot manager and its thread. */
  SLOT_MANAGER_START("resourcemanager/slotmanager/FineGrainedSlotManager") {
    @Override
    boolean edit(MethodNode method) {
      String start =
          "start(L" + RUNTIME + "resourcemanager/ResourceManagerId;Ljava/util/concurrent/Executor;";
      return callFirst(method, start, "slotManagerStarted", 0, 3);
    }
  },

  /** Makes {@code notifySlowTasks(tasks)} start with {@code tasks = slowTasks(this, tasks)}. */
  SLOW_TASKS("scheduler/adaptivebatch/DefaultSpeculativeExecutionHandler") {
    @Override
    boolean edit(MethodNode method) {
      if (!isMethod(method, "notifySlowTasks(Ljava/util/Map;)")) {
        return false;
      }
      InsnList code = callBridge("slowTasks", 0, 2, "(" + OBJECT.repeat(2) + ")" + OBJECT);
      code.add(new TypeInsnNode(CHECKCAST, "java/util/Map"));
      code.add(new VarInsnNode(ASTORE, 1));
      method.instructions.insert(code);
      return true;
    }
  },

  /** Hands over each attempt that finishes or fails, for its node's rate of success. */
  TASK_END("scheduler/adaptivebatch/DefaultSpeculativeExecutionHandler") {
    @Override
    boolean edit(MethodNode method) {
      String attempt = "(L" + RUNTIME + "executiongraph/Execution;";
      return callFirst(method, "notifyTaskFinished" + attempt, "taskEnded", 1, 1)
          || callFirst(method, "notifyTaskFailed" + attempt, "taskEnded", 1, 1);
    }
  },

  /**
   * Turns {@code r = strategy.tryFulfillRequirements(a, b, c)} into {@code place(r, a, b, c)},
   * after {@code c = blocklist(c, a)}.
   */
  PLACEMENT("resourcemanager/slotmanager/FineGrainedSlotManager") {
    @Override
    boolean edit(MethodNode method) {
      for (AbstractInsnNode instruction : method.instructions) {
        if (instruction instanceof MethodInsnNode && isStockCall((MethodInsnNode) instruction)) {
          int saved = method.maxLocals;
          InsnList before = new InsnList();
          for (int argument = 2; argument >= 0; argument--) {
            before.add(new VarInsnNode(ASTORE, saved + argument));
          }
          before.add(load(saved + 2, 1));
          before.add(callBridge("blocklist", saved, 1, "(" + OBJECT.repeat(2) + ")" + OBJECT));
          before.add(new TypeInsnNode(CHECKCAST, BLOCKLIST));
          before.add(new VarInsnNode(ASTORE, saved + 2));
          before.add(load(saved, 3));
          InsnList after = callBridge("place", saved, 3, "(" + OBJECT.repeat(4) + ")" + OBJECT);
          after.add(new TypeInsnNode(CHECKCAST, RESULT));
          method.instructions.insertBefore(instruction, before);
          method.instructions.insert(instruction, after);
          return true;
        }
      }
      return false;
    }
  };

  private static final String OBJECT = "Ljava/lang/Object;";
  private static final String RUNTIME = "org/apache/flink/runtime/";
  private static final String SLOT_MANAGER = RUNTIME + "resourcemanager/slotmanager/";
  private static final String RESULT = SLOT_MANAGER + "ResourceAllocationResult";
  private static final String BLOCKLIST = RUNTIME + "blocklist/BlockedTaskManagerChecker";
  private static final String STOCK_CALL =
      String.format(
          "tryFulfillRequirements(Ljava/util/Map;L%s;L%s;)L%s;",
          SLOT_MANAGER + "TaskManagerResourceInfoProvider", BLOCKLIST, RESULT);

  private final String className;

  Patch(String nameInRuntime) {
    className = RUNTIME + nameInRuntime;
  }

  /** Returns whether the method held the place. */
  abstract boolean edit(MethodNode method);

  String className() {
    return className;
  }

  byte[] applyTo(byte[] classFile) {
    ClassNode type = new ClassNode();
    new ClassReader(classFile).accept(type, 0);
    boolean found = false;
    for (MethodNode method : type.methods) {
      found |= edit(method);
    }
    if (!found) {
      throw new HookException(
          "this is not a Flink that the hook recognises: " + className + " has changed");
    }
    ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
    type.accept(writer);
    return writer.toByteArray();
  }

  /** Makes an instance method start by passing some of its locals to the bridge. */
  private static boolean callFirst(
      MethodNode method, String signatureStart, String name, int firstLocal, int locals) {
    if (!isMethod(method, signatureStart) || (method.access & Opcodes.ACC_STATIC) != 0) {
      return false;
    }
    method.instructions.insert(
        callBridge(name, firstLocal, locals, "(" + OBJECT.repeat(locals) + ")V"));
    return true;
  }

  private static boolean isMethod(MethodNode method, String signatureStart) {
    return (method.name + method.desc).startsWith(signatureStart);
  }

  private static boolean isStockCall(MethodInsnNode call) {
    return STOCK_CALL.equals(call.name + call.desc);
  }

  private static InsnList callBridge(String name, int firstLocal, int locals, String descriptor) {
    InsnList code = load(firstLocal, locals);
    code.add(new MethodInsnNode(INVOKESTATIC, "slotwise/hook/Bridge", name, descriptor));
    return code;
  }

  private static InsnList load(int firstLocal, int locals) {
    InsnList code = new InsnList();
    for (int i = 0; i < locals; i++) {
      code.add(new VarInsnNode(ALOAD, firstLocal + i));
    }
    return code;
  }
}
