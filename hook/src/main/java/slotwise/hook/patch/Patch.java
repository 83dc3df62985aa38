package slotwise.hook.patch;

import static org.objectweb.asm.Opcodes.ALOAD;
import static org.objectweb.asm.Opcodes.ASTORE;
import static org.objectweb.asm.Opcodes.CHECKCAST;
import static org.objectweb.asm.Opcodes.INVOKESTATIC;

import java.util.EnumSet;
import java.util.function.Predicate;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;
import org.objectweb.asm.tree.TypeInsnNode;
import org.objectweb.asm.tree.VarInsnNode;
import slotwise.hook.common.HookException;

/**
 * The places where Flink calls {@code Bridge} or {@code Probe}. Each adds straight-line code and
 * removes none, so Flink's own logic and stack frames stay as they are.
 */
enum Patch {
  /** Hands over Flink's configuration, with any {@code -D} options already merged. */
  CONFIGURATION("resourcemanager/slotmanager/SlotManagerConfiguration", Patch::editConfiguration),

  /** Hands over job names, which the slot manager never sees. */
  JOB_NAME("metrics/groups/JobManagerMetricGroup", callFirst(Patch.ADD_JOB, "nameJob", 1, 2)),

  /** Hands over a JobMaster, through which a move reaches its job. */
  JOB_START("jobmaster/JobMaster", callFirst("onStart()", "jobStarted", 0, 1)),
  JOB_STOP("jobmaster/JobMaster", callFirst("onStop()", "jobStopped", 0, 1)),

  /** Hands over the REST server, so that the service can find a JobManager that took over. */
  REST_START("rest/RestServerEndpoint", callFirst("start()", "restServerStarted", 0, 1)),

  /** Keeps the failure of a move's checkpoint from counting against its job. */
  CHECKPOINT_FAILURE_IN_JOB(Patch.FAILURES, uncount("handleJobLevelCheckpointException(")),
  CHECKPOINT_FAILURE_IN_TASK(Patch.FAILURES, uncount("handleTaskLevelCheckpointException(")),

  /** Keeps a job's slots from expiring while a move restarts it. */
  IDLE_SLOTS("jobmaster/slotpool/DefaultDeclarativeSlotPool", Patch::editIdleSlots),

  /** Lets the hook choose which slots a job gives up when it scales down. */
  SCALE_DOWN("scheduler/adaptive/allocator/SlotSharingSlotAllocator", Patch::editScaleDown),

  /** These let the hook choose which subtask runs in which slot. */
  ADAPTIVE_START(
      "scheduler/adaptive/AdaptiveScheduler",
      replaceResult("createExecutionGraphWithAvailableResourcesAsync(", "adaptiveStart")),
  DEFAULT_START(
      "scheduler/DefaultExecutionDeployer", replaceResult("allocateSlotsFor(", "defaultStart")),

  /** Hands over the slot manager and its thread. */
  SLOT_MANAGER_START(Patch.SLOT_MANAGER, callFirst(Patch.START, "slotManagerStarted", 0, 3)),

  /** Lets the hook choose which tasks get a backup. */
  SLOW_TASKS(Patch.SPECULATION, Patch::editSlowTasks),

  /** Hands over each attempt that finishes or fails, for its node's rate of success. */
  TASK_END(
      Patch.SPECULATION,
      callFirst("notifyTaskFinished(" + Patch.EXECUTION, "taskEnded", 1, 1)
          .or(callFirst("notifyTaskFailed(" + Patch.EXECUTION, "taskEnded", 1, 1))),

  /** Lets the hook choose which TaskManagers give slots. */
  PLACEMENT(Patch.SLOT_MANAGER, Patch::editPlacement),

  /** Hands the probe each task, on its own thread. */
  TASK_START("taskmanager/Task", callProbeInRun("taskStarted")),

  /** The same for the thread of a legacy source, which a later Flink may no longer have. */
  SOURCE_THREAD_START(Patch.SOURCE_THREAD, callProbeInRun("sourceThreadStarted"));

  private static final String OBJECT = "Ljava/lang/Object;";
  private static final String RUNTIME = "org/apache/flink/runtime/";
  private static final String BRIDGE = "slotwise/hook/Bridge";
  private static final String PROBE = "slotwise/hook/probe/Probe";
  private static final String SOURCE_THREAD =
      "org/apache/flink/streaming/runtime/tasks/SourceStreamTask$LegacySourceFunctionThread";
  private static final String SLOT_MANAGER = "resourcemanager/slotmanager/FineGrainedSlotManager";
  private static final String FAILURES = "checkpoint/CheckpointFailureManager";
  private static final String SPECULATION =
      "scheduler/adaptivebatch/DefaultSpeculativeExecutionHandler";
  private static final String EXECUTION = "L" + RUNTIME + "executiongraph/Execution;";
  private static final String ADD_JOB =
      "addJob(Lorg/apache/flink/api/common/JobID;Ljava/lang/String;";
  private static final String START =
      "start(L" + RUNTIME + "resourcemanager/ResourceManagerId;Ljava/util/concurrent/Executor;";
  private static final String SLOT_PACKAGE = RUNTIME + "resourcemanager/slotmanager/";
  private static final String RESULT = SLOT_PACKAGE + "ResourceAllocationResult";
  private static final String BLOCKLIST = RUNTIME + "blocklist/BlockedTaskManagerChecker";
  private static final String STRATEGY_CALL =
      String.format(
          "tryFulfillRequirements(Ljava/util/Map;L%s;L%s;)L%s;",
          SLOT_PACKAGE + "TaskManagerResourceInfoProvider", BLOCKLIST, RESULT);

  private final String className;

  /** Patches a method if it is the right one, and returns whether it was. */
  private final Predicate<MethodNode> edit;

  /** A name that is not whole is below Flink's package runtime. */
  Patch(String name, Predicate<MethodNode> edit) {
    className = name.startsWith("org/") ? name : RUNTIME + name;
    this.edit = edit;
  }

  String className() {
    return className;
  }

  /** Without an optional patch, the rest of the hook still works. */
  boolean isOptional() {
    return EnumSet.of(ADAPTIVE_START, DEFAULT_START, TASK_START, SOURCE_THREAD_START)
        .contains(this);
  }

  byte[] applyTo(byte[] classFile) {
    ClassNode type = new ClassNode();
    new ClassReader(classFile).accept(type, 0);
    boolean found = false;
    for (MethodNode method : type.methods) {
      found |= edit.test(method);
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
  private static Predicate<MethodNode> callFirst(
      String signature, String name, int first, int count) {
    return method -> {
      if (!isMethod(method, signature) || (method.access & Opcodes.ACC_STATIC) != 0) {
        return false;
      }
      method.instructions.insert(callBridge(name, first, count, "(" + OBJECT.repeat(count) + ")V"));
      return true;
    };
  }

  private static Predicate<MethodNode> callProbeInRun(String name) {
    return method -> {
      if (!isMethod(method, "run()")) {
        return false;
      }
      InsnList code = load(0, 1);
      code.add(new MethodInsnNode(INVOKESTATIC, PROBE, name, "(" + OBJECT + ")V"));
      method.instructions.insert(code);
      return true;
    };
  }

  private static boolean editConfiguration(MethodNode method) {
    if (!isMethod(method, "fromConfiguration(Lorg/apache/flink/configuration/Configuration;")
        || (method.access & Opcodes.ACC_STATIC) == 0) {
      return false;
    }
    method.instructions.insert(callBridge("configure", 0, 1, "(" + OBJECT + ")V"));
    return true;
  }

  private static boolean editSlowTasks(MethodNode method) {
    return replaceArgument(method, "notifySlowTasks(Ljava/util/Map;)", "slowTasks", 0, 1);
  }

  private static boolean editScaleDown(MethodNode method) {
    String signature = "determineParallelismAndCalculateAssignment(";
    return replaceArgument(method, signature, "slotsToPickFrom", 0, 2);
  }

  private static Predicate<MethodNode> uncount(String signature) {
    return method -> replaceArgument(method, signature, "checkpointFailed", 1, 2);
  }

  /**
   * Makes a method start by replacing its last local of a range with the bridge's answer to all.
   */
  private static boolean replaceArgument(
      MethodNode method, String signature, String name, int first, int last) {
    if (!isMethod(method, signature)) {
      return false;
    }
    int count = last - first + 1;
    InsnList code = callBridge(name, first, count, "(" + OBJECT.repeat(count) + ")" + OBJECT);
    Type argument = Type.getArgumentTypes(method.desc)[last - 1];
    code.add(new TypeInsnNode(CHECKCAST, argument.getInternalName()));
    code.add(new VarInsnNode(ASTORE, last));
    method.instructions.insert(code);
    return true;
  }

  /** Makes {@code return r} of a method with one parameter {@code return name(r, this, a)}. */
  private static Predicate<MethodNode> replaceResult(String signature, String name) {
    return method -> {
      if (!isMethod(method, signature + "L") || Type.getArgumentTypes(method.desc).length != 1) {
        return false;
      }
      for (AbstractInsnNode instruction : method.instructions.toArray()) {
        if (instruction.getOpcode() == Opcodes.ARETURN) {
          InsnList code = callBridge(name, 0, 2, "(" + OBJECT.repeat(3) + ")" + OBJECT);
          code.add(new TypeInsnNode(CHECKCAST, Type.getReturnType(method.desc).getInternalName()));
          method.instructions.insertBefore(instruction, code);
        }
      }
      return true;
    };
  }

  /** Makes {@code releaseIdleSlots(now)} start with {@code now = idleClock(this, now)}. */
  private static boolean editIdleSlots(MethodNode method) {
    if (!isMethod(method, "releaseIdleSlots(J)")) {
      return false;
    }
    InsnList code = load(0, 1);
    code.add(new VarInsnNode(Opcodes.LLOAD, 1));
    code.add(new MethodInsnNode(INVOKESTATIC, BRIDGE, "idleClock", "(" + OBJECT + "J)J"));
    code.add(new VarInsnNode(Opcodes.LSTORE, 1));
    method.instructions.insert(code);
    return true;
  }

  /**
   * Turns {@code r = strategy.tryFulfillRequirements(a, b, c)} into {@code place(r, a, b, c)},
   * after {@code c = blocklist(c, a)}.
   */
  private static boolean editPlacement(MethodNode method) {
    for (AbstractInsnNode instruction : method.instructions) {
      if (instruction instanceof MethodInsnNode && isStrategyCall((MethodInsnNode) instruction)) {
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

  private static boolean isMethod(MethodNode method, String signatureStart) {
    return (method.name + method.desc).startsWith(signatureStart);
  }

  private static boolean isStrategyCall(MethodInsnNode call) {
    return STRATEGY_CALL.equals(call.name + call.desc);
  }

  private static InsnList callBridge(String name, int firstLocal, int locals, String descriptor) {
    InsnList code = load(firstLocal, locals);
    code.add(new MethodInsnNode(INVOKESTATIC, BRIDGE, name, descriptor));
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
