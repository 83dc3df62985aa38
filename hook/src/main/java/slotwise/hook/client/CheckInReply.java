package slotwise.hook.client;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import slotwise.hook.common.HookConfig;
import slotwise.hook.common.Log;

/** What the service wants the hook to do. */
public final class CheckInReply {
  // These defaults tell a field that is left out, which is valid, from a null, which is not.
  private static final MoveOrder NO_MOVE = new MoveOrder();
  private static final BackupOrders NO_BACKUPS = new BackupOrders();

  public String cluster; // The name to use in all other routes.
  public List<String> inspect; // The ids of the jobs that the next check-in should describe.
  public MoveOrder move = NO_MOVE; // After parsing, null if there is no move to make.
  public BackupOrders backups = NO_BACKUPS; // After parsing, null if backups are off.
  public ScaleDownOrder scaleDown; // Null if Flink is to choose the slots that a job gives up.
  public boolean assigns; // Whether the service may be asked where subtasks go.
  public boolean holdsEvictions; // Whether an eviction waits for this hook.
  public List<CheckpointOrder> checkpoints = new ArrayList<>();

  /** It is repeated until it is reported on. A higher number asks for a newer checkpoint. */
  public static final class CheckpointOrder {
    public String job;
    public Long number;
  }

  public static final class ScaleDownOrder {
    public final transient long receivedNanos = System.nanoTime();
    public List<String> worstFirst; // The cluster's TaskManagers.
    public Set<String> leave; // Those on nodes that are hot, slow or closed to new work.
  }

  public static final class MoveOrder {
    public String id;
    public String job;
    public Set<String> from; // The TaskManagers to leave.
    public Integer slots; // How many slots the job has on them.
    public Set<String> hide; // The TaskManagers that must not give the spare slots.
    public Boolean restart; // True once the service has accepted where the spare slots are.
    public boolean rebalance; // The job keeps its slots, and its subtasks change places.
  }

  public static final class BackupOrders {
    public final transient long receivedNanos = System.nanoTime();
    public Set<String> judged; // The stages, as job/vertex, in which Flink must start no backup.
    public List<BackupOrder> start;
  }

  /** A slow attempt, and the TaskManager that is preferred for its backup. */
  public static final class BackupOrder {
    public String id;
    public String job;
    public String vertex;
    public Integer subtask;
    public Integer attempt;
    public String taskManager;
  }

  /** Throws unless the whole reply is valid, so that the hook never acts on a part of one. */
  static CheckInReply parse(String body) {
    CheckInReply reply = Json.GSON.fromJson(body, CheckInReply.class);
    Json.requirePresent(reply);
    Json.requirePresent(reply.cluster, reply.inspect, reply.move, reply.backups, reply.checkpoints);
    for (CheckpointOrder order : reply.checkpoints) {
      Json.requirePresent(order.job, order.number);
    }
    reply.cluster = HookConfig.parseClusterName(reply.cluster);
    reply.move = reply.move == NO_MOVE ? null : validated(reply.move);
    reply.backups = reply.backups == NO_BACKUPS ? null : validated(reply.backups);
    if (reply.scaleDown != null) {
      Json.requirePresent(reply.scaleDown.worstFirst, reply.scaleDown.leave);
    }
    return reply;
  }

  private static MoveOrder validated(MoveOrder move) {
    Json.requirePresent(move.id, move.job, move.from, move.slots, move.hide, move.restart);
    move.id = Log.oneLine(move.id);
    return move;
  }

  private static BackupOrders validated(BackupOrders backups) {
    Json.requirePresent(backups.judged, backups.start);
    for (BackupOrder one : backups.start) {
      Json.requirePresent(one.id, one.job, one.vertex, one.subtask, one.attempt, one.taskManager);
      one.id = Log.oneLine(one.id);
    }
    return backups;
  }
}
