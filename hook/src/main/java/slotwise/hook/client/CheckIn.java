package slotwise.hook.client;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The hook's regular report to the service. A field that is null is left out. */
public final class CheckIn {
  public String instance;
  public int requestsWithNoFreeSlot;
  public boolean speculationIsOff;
  public final List<Inspection> jobs = new ArrayList<>();
  public ClusterRef home;
  public Boolean namedByUser;
  public Integer restPort;
  public Boolean mayScaleDown;
  public MoveReport move;
  public final List<BatchJobReport> batchJobs = new ArrayList<>();
  public final List<BackupReport> backups = new ArrayList<>();
  public final Map<String, Integer> finishedTasks = new HashMap<>(); // By TaskManager id.
  public final Map<String, Integer> failedTasks = new HashMap<>();
  public List<String> checkpointing; // The jobs of which the hook can take a checkpoint.
  public List<CheckpointReport> checkpoints;

  /** A checkpoint that has ended. It has completed if the failure is empty. */
  public static final class CheckpointReport {
    public String job;
    public long number;
    public String failure;
  }

  /** Says whether a job could be moved now. It can if the obstacle is empty. */
  public static final class Inspection {
    public String id;
    public String obstacle;
    public Map<String, Long> stateBytes; // By TaskManager id.
    public Long restoreMillis;
    public Boolean recoversLocally;
    public Boolean takesAssignments;
  }

  public static final class ClusterRef {
    public String namespace;
    public String clusterId;
  }

  public static final class MoveReport {
    public String id;
    public String stage;
    public String reason;
    public long pauseMillis;
    public List<String> taskManagers;
    public Integer restarts;
  }

  public static final class BatchJobReport {
    public String id;
    public final List<StageReport> stages = new ArrayList<>();
    public List<String> idleSlots; // The TaskManager id of each.
  }

  public static final class StageReport {
    public String vertex;
    public boolean takesBackups;
    public final List<Long> inputBytes = new ArrayList<>();
  }

  public static final class BackupReport {
    public String id;
    public String stage;
    public String reason;
    public String taskManager;
    public Long wastedMillis;
  }
}
