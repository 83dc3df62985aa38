package diagnosis_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"slotwise/internal/diagnosis"
	"slotwise/internal/fleet"
)

// flowing gives the job's source a backlog, with the rates that it reads and that arrive.
func (r *rig) flowing(records, read, input float64) {
	r.figures.Backlog = &fleet.Backlog{Records: records, Read: &read, Input: &input, Growth: new(input - read), Seconds: new(records / input)}
	r.figures.Vertices[0].Backlog = r.figures.Backlog
}

func (r *rig) stall(records float64) {
	r.flowing(records, 0, 1000)
	r.figures.Backlog.IsStill, r.figures.Vertices[0].Subtasks[0].RecordsPerSecond = true, 0
}

// atItsLimit runs flat out in a pod of half a core, on a node of two.
func atItsLimit(hasProbe bool) *rig {
	subtask, host := on("a", 1, 1000), hostOf(0.5, 0.5, 0.5, 0.3)
	if hasProbe {
		subtask = probed(subtask, 0.4, 0.6)
	}
	host.Request, host.NodeCores = 0.5, 2
	return &rig{now: time.Now(), figures: behindASource(subtask, subtask), hosts: map[string]diagnosis.Host{"a": host}}
}

func (r *rig) changeHost(change func(*diagnosis.Host)) {
	host := r.hosts["a"]
	change(&host)
	r.hosts["a"] = host
}

func (r *rig) eachSubtask(change func(*fleet.Subtask)) {
	for i := range r.figures.Vertices[1].Subtasks {
		change(&r.figures.Vertices[1].Subtasks[i])
	}
}

func (r *rig) block() {
	r.eachSubtask(func(s *fleet.Subtask) {
		if s.Thread != nil {
			*s = probed(*s, 0.02, 0.03)
		}
	})
}

func TestJobsAsUsersHaveThem(t *testing.T) {
	failedAgo := func(seconds ...time.Duration) func(*rig) {
		return func(r *rig) {
			r.flowing(0, 1000, 1000)
			r.job.Failures.LastCause = "java.io.IOException: no route"
			for _, ago := range seconds {
				r.job.Failures.Times = append(r.job.Failures.Times, r.now.Add(-ago*time.Second))
			}
		}
	}
	haltedFor := func(status string, length time.Duration) func(*rig) {
		return func(r *rig) {
			r.flowing(0, 1000, 1000)
			r.job.InStateSince = r.now.Add(-length)
			r.figures.Vertices[0].Halted = &fleet.Absentee{Index: 3, Count: 1, Status: status}
		}
	}
	for name, test := range map[string]struct {
		change func(*rig)
		want   diagnosis.Verdict
		says   string
	}{
		"restored, and catching up":                 {func(r *rig) { r.flowing(30_000, 1000, 500) }, diagnosis.CatchingUp, "in about 1m0s"},
		"at the end of that":                        {func(r *rig) { r.flowing(3000, 1000, 500) }, diagnosis.KeepingUp, "3000 records"},
		"far behind, with no rates yet":             {func(r *rig) { r.figures.Backlog = &fleet.Backlog{Records: 598_000} }, diagnosis.Unknown, "598000 records behind"},
		"a window has just fired":                   {func(r *rig) { r.flowing(1500, 900, 1000) }, diagnosis.KeepingUp, "keeps up"},
		"the input is 1.25 times what it does":      {func(r *rig) { r.flowing(4000, 1000, 1250) }, diagnosis.Throttled, "to 0.75 cores: set kubernetes.taskmanager.cpu.amount"},
		"a backlog of days shrinks a little":        {func(r *rig) { r.flowing(2e8, 1000, 900) }, diagnosis.Throttled, "to 0.6 cores"},
		"it would need more than its node has":      {func(r *rig) { r.flowing(20_000, 1000, 5000); r.changeHost(func(h *diagnosis.Host) { h.NodeCores = 1 }) }, diagnosis.Throttled, "more TaskManagers"},
		"its limit is above its request":            {func(r *rig) { r.flowing(4000, 1000, 1250); r.changeHost(func(h *diagnosis.Host) { h.Request = 0.25 }) }, diagnosis.Throttled, "limit-factor to 3."},
		"a source reads nothing":                    {func(r *rig) { r.stall(2e6) }, diagnosis.Stalled, "about 2000000 records wait"},
		"Flink has fetched only from idle subtasks": {func(r *rig) { r.flowing(2e6, 1000, 1250); r.figures.Backlog.IsStill = true }, diagnosis.Throttled, "0.75"},
		"a source subtask has failed":               {haltedFor("FAILED", time.Minute), diagnosis.Stalled, "subtask 3 is failed"},
		"a subtask restores and restores":           {haltedFor("INITIALIZING", time.Hour), diagnosis.Stalled, "still restoring"},
		"a subtask has just begun to restore":       {haltedFor("INITIALIZING", time.Minute), diagnosis.KeepingUp, "keeps up"},
		"it fails every minute":                     {failedAgo(50, 110, 170), diagnosis.Restarting, "3 times in the last 2m50s, last with: java.io.IOException: no route"},
		"it has failed twice, five minutes apart":   {failedAgo(5, 305), diagnosis.KeepingUp, "keeps up"},
		"it fails every four minutes":               {failedAgo(5, 245, 485), diagnosis.Restarting, "3 times"},
		"it has failed once":                        {failedAgo(5), diagnosis.KeepingUp, "keeps up"},
		"it has been calm for a while":              {failedAgo(200, 260), diagnosis.KeepingUp, "keeps up"},
		"collections take most of its time":         {func(r *rig) { r.figures.Collecting = map[string]float64{"a": 0.75} }, diagnosis.ShortOfMemory, "taskmanager.memory.process.size"},
		"Python holds the container at a limit":     {func(r *rig) { r.block(); r.changeHost(func(h *diagnosis.Host) { *h.Usage, h.Throttled = 0.05, 1 }) }, diagnosis.Throttled, "of which the JVM uses 0.05"},
		"a sidecar is at its own limit": {func(r *rig) {
			r.block()
			r.changeHost(func(h *diagnosis.Host) { *h.Usage, h.FullSidecar = 0.05, "istio-proxy" })
		}, diagnosis.Waiting, "passes through istio-proxy"},
		"the busy TaskManager gives no metrics": {func(r *rig) {
			r.eachSubtask(func(s *fleet.Subtask) { s.Busy = 0.1 })
			r.figures.Vertices[1].Unmeasured = &fleet.Absentee{Index: 2, TaskManager: "b"}
		}, diagnosis.Unknown, "no metrics of subtask 2"},
		"the slow subtask's node has no reading": {func(r *rig) {
			r.hosts["a"] = diagnosis.Host{Request: 0.1}
			first := r.figures.Vertices[1].Subtasks[0]
			sibling := on("b", 0.2, 1000)
			if first.Thread != nil {
				sibling = probed(sibling, 0.2, 0)
			}
			r.figures = behindASource(first, sibling)
		}, diagnosis.Unknown, "no valid reading"},
	} {
		for _, hasProbe := range []bool{true, false} {
			r := atItsLimit(hasProbe)
			test.change(r)
			found := r.diagnose()
			require.Equal(t, test.want, found.Verdict, "%s, probe %t: %s", name, hasProbe, found.Summary)
			require.Contains(t, found.Summary+found.Remedy, test.says, "%s, probe %t", name, hasProbe)
			require.False(t, found.Verdict.IsHealthy() && found.Remedy != "", name)
		}
	}
}

func TestAParallelismIsAdvisedOnlyIfFlinkAcceptsItAndItHelps(t *testing.T) {
	for says, vertex := range map[string]fleet.Vertex{
		"from 10 to 15":                     {Parallelism: 10},
		"from 70 to 128":                    {Parallelism: 70, MaxParallelism: 128, IsKeyed: true},
		"from 4 to 7":                       {Parallelism: 4, MaxParallelism: 128, IsKeyed: true},
		"from 4 to 8":                       {Parallelism: 4, MaxParallelism: 128, Partitions: 8, IsSource: true},
		"no more partitions than subtasks":  {Parallelism: 8, MaxParallelism: 128, Partitions: 8, IsSource: true},
		"can't have more subtasks":          {Parallelism: 1, MaxParallelism: 1, IsSource: true},
		"at its maximum parallelism of 128": {Parallelism: 128, MaxParallelism: 128, IsKeyed: true},
	} {
		// What it passes on is a fifteenth of what it reads, as after a filter.
		vertex.Subtasks = subtasks{probed(on("a", 1, 1000.0/15), 1, 0)}
		r := rig{figures: fleet.JobFigures{Vertices: []fleet.Vertex{vertex}}}
		r.flowing(9000, 1000, 1250)
		require.Contains(t, r.diagnose().Remedy, says)
	}
}

func TestASourceThatCannotBeSpreadIsNotToldToSpreadItsKeys(t *testing.T) {
	for partitions, says := range map[int]string{0: "can't be spread", 1: "Only 1 of the source's 3 subtasks"} {
		r := rig{figures: oneVertex(on("a", 1, 300), on("b", 0, 0), on("c", 0, 0))}
		r.figures.Vertices[0].Partitions = partitions
		require.Contains(t, r.diagnose().Remedy, says)
	}
}

func TestAHealthyJobIsToldItsHeadroom(t *testing.T) {
	r := rig{figures: oneVertex(on("a", 0.1, 100)), hosts: map[string]diagnosis.Host{"a": hostOf(0.2, 0.5, 0.5, 0.2)}}
	workload, job := r.workload()
	require.Contains(t, workload.WithHeadroom(workload.Diagnose(job), job).Summary, "at least 2.5 times its input")

	withWorkers := r.hosts["a"]
	withWorkers.Throttled = 0.95
	r.hosts["a"] = withWorkers
	workload, job = r.workload()
	require.Zero(t, workload.WithHeadroom(workload.Diagnose(job), job).Headroom, "other processes use the rest of its limit")
}

func TestABacklogEndsKeepingUpAtOnce(t *testing.T) {
	var tracker diagnosis.Tracker
	r := atItsLimit(true)
	r.flowing(0, 1000, 1000)
	for range 20 {
		r.now = r.now.Add(5 * time.Second)
		require.Equal(t, diagnosis.KeepingUp, tracker.Diagnose(r.workload()).Verdict)
	}
	r.flowing(4000, 1000, 1250)
	require.Equal(t, diagnosis.Throttled, tracker.Diagnose(r.workload()).Verdict)
}

func TestAHotKeyTeachesNothingOfItsNode(t *testing.T) {
	// Beside the hot subtask the others wait for its locks and for its throttled JVM.
	hot, beside, elsewhere := probed(on("a", 1, 8000), 0.2, 0.6), probed(on("a", 0.6, 600), 0.05, 0.1), probed(on("b", 0.03, 600), 0.03, 0)
	r := rig{hosts: map[string]diagnosis.Host{"a": hostOf(0.3, 0.3, 0.3, 0.3)}}
	r.figures.Vertices = []fleet.Vertex{vertexOf("accounts", hot, beside, elsewhere, elsewhere), vertexOf("regions", beside, beside, elsewhere, elsewhere)}
	workload, job := r.workload()
	require.Empty(t, workload.SampleNodes(job, nil))
}

func TestVerticesMustAgreeOnANodesSpeed(t *testing.T) {
	slow, usual, other := on("a", 0.8, 100), on("a", 0.2, 100), on("b", 0.2, 100)
	var r rig
	r.figures.Vertices = []fleet.Vertex{vertexOf("one", slow, slow, slow, other), vertexOf("two", usual, other)}
	workload, job := r.workload()
	require.InDelta(t, 1, workload.SampleNodes(job, nil)[0].Speed, 1e-9)
}

func TestTheTimeLeftRunsDownBetweenFlinksFetches(t *testing.T) {
	r := atItsLimit(true)
	r.flowing(30_000, 1000, 500)
	workload, job := r.workload()
	r.now = r.now.Add(8 * time.Second)
	found := workload.Diagnose(job)
	require.Equal(t, []float64{52, 26_000}, []float64{found.SecondsLeft, found.Backlog.Records})
}

func TestAFewRecordsOnAQuietTopicAreNoTrouble(t *testing.T) {
	r := rig{figures: oneVertex(on("a", 0, 0))}
	r.flowing(8, 0, 0.1)
	r.figures.Backlog.IsStill = true
	require.Equal(t, diagnosis.KeepingUp, r.diagnose().Verdict)
}

func TestARestartingJobHasALagWhileItsFiguresAreFresh(t *testing.T) {
	r := atItsLimit(true)
	r.flowing(30_000, 1000, 1000)
	r.job.Failures.Times = []time.Time{r.now, r.now.Add(-time.Minute)}
	workload, job := r.workload()
	require.Equal(t, new(30.0), workload.Diagnose(job).LagSeconds())

	r.now = r.now.Add(70 * time.Second)
	found := workload.Diagnose(job)
	require.Equal(t, diagnosis.Restarting, found.Verdict)
	require.Nil(t, found.LagSeconds())
}
