package diagnosis_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"slotwise/internal/diagnosis"
	"slotwise/internal/fleet"
)

type subtasks = []fleet.Subtask

func TestVerdictsOnASourceAndOnALaterVertex(t *testing.T) {
	usual := on("b", 0.33, 100)
	probedUsual := probed(usual, 0.33, 0)
	hot, atLimit, nearlyIdle := hostOf(0.3, 0.3, 0, 0.97), hostOf(0.3, 0.3, 0.3, 0.1), hostOf(0.05, 4, 0, 0.1)
	formerlyFast := on("a", 1, 100)
	formerlyFast.BestEffort = 0.002
	workingOff := on("a", 1, 470)
	workingOff.UsualRecordsPerSecond = 40
	for name, test := range map[string]struct {
		subtasks subtasks
		// host is that of the first subtask.
		host   diagnosis.Host
		want   diagnosis.Verdict
		remedy string
	}{
		"one subtask of three gets nearly all records": {
			subtasks{on("a", 1, 300), on("b", 0, 0.1), on("c", 0, 0.1)}, diagnosis.Host{}, diagnosis.Skew, "busy 33%",
		},
		"skew on a hot node": {subtasks{on("a", 1, 1000), usual}, hot, diagnosis.Skew, "Spread the keys"},
		"costly keys beside a normal subtask": {
			subtasks{on("a", 1, 100), on("a", 0.33, 100), usual, on("c", 0.33, 100)}, diagnosis.Host{}, diagnosis.Skew, "costly keys",
		},
		"a pod uses its whole limit on an idle node": {subtasks{on("a", 1, 100), usual}, atLimit, diagnosis.Throttled, "0.6 cores"},
		"a thread waits in a pod at its limit": {
			subtasks{probed(on("a", 1, 100), 0.3, 0.7), probedUsual}, atLimit, diagnosis.Throttled, "0.6 cores",
		},
		"a pod at its limit on a hot node": {subtasks{on("a", 1, 100), usual}, hostOf(0.3, 0.3, 0.3, 1), diagnosis.Throttled, "not help"},
		"a thread has the one core that its limit allows": {
			subtasks{probed(on("a", 1, 100), 0.98, 0.02)}, hostOf(1, 1, 1, 0.3), diagnosis.SlowOperator, "from 1 to 2",
		},
		"slow on a hot node":                {subtasks{on("a", 1, 100), usual}, hot, diagnosis.HotNode, "3.0 times"},
		"slower than it was, on a hot node": {subtasks{formerlyFast}, hot, diagnosis.HotNode, "5.0 times"},
		"a thread waits on the only node":   {subtasks{probed(on("a", 1, 100), 0.25, 0.75)}, hot, diagnosis.HotNode, "4.0 times"},
		"all subtasks on a cool node take three times as long": {
			subtasks{on("a", 1, 100), on("a", 1, 100), usual, on("c", 0.33, 100)}, diagnosis.Host{}, diagnosis.SlowNode, "3.0 times",
		},
		"an older CPU takes the pod to its limit": {
			subtasks{probed(on("a", 1, 50), 0.5, 0.5), probed(on("b", 0.17, 50), 0.17, 0)}, hostOf(0.5, 0.5, 0.5, 0.2), diagnosis.SlowNode, "2.9 times",
		},
		"a thread waits on a node that reads cool": {
			subtasks{probed(on("a", 1, 100), 0.33, 0.67), probedUsual}, hostOf(0.33, 4, 0, 0.1), diagnosis.SlowNode, "3.0 times",
		},
		"as slow everywhere":                     {subtasks{on("a", 1, 20), on("b", 1, 20)}, hot, diagnosis.SlowOperator, "from 2 to 4"},
		"a thread is blocked":                    {subtasks{probed(on("a", 1, 100), 0.01, 0.01)}, diagnosis.Host{}, diagnosis.Waiting, "9.8 ms"},
		"a busy TaskManager uses next to no CPU": {subtasks{on("a", 1, 100)}, nearlyIdle, diagnosis.Waiting, "9.5 ms"},
		"a burst of records is no skew":          {subtasks{workingOff, on("b", 0.1, 100)}, hot, diagnosis.HotNode, "Move"},
	} {
		for shape, figuresOf := range map[string]func(...fleet.Subtask) fleet.JobFigures{"one vertex": oneVertex, "two": behindASource} {
			t.Run(name+"/"+shape, func(t *testing.T) {
				r := rig{figures: figuresOf(test.subtasks...), hosts: map[string]diagnosis.Host{"a": test.host}}
				found := r.diagnose()
				require.Equal(t, test.want, found.Verdict, found.Summary)
				require.Contains(t, found.Remedy, test.remedy)
				require.Equal(t, test.subtasks[0].Thread == nil, found.Inferred)
				require.Equal(t, "a", found.Evidence.Node)
			})
		}
	}
}

func TestWhetherAJobIsHeldBack(t *testing.T) {
	backlog := func(growth float64) *fleet.Backlog { return &fleet.Backlog{Records: 10 + 10*growth, Growth: &growth} }
	legacy := on("a", 0, 200)
	legacy.IsLegacySource = true
	for name, test := range map[string]struct {
		source, sink subtasks
		backlog      *fleet.Backlog
		want         diagnosis.Verdict
		says         string
	}{
		"no figures": {nil, nil, nil, diagnosis.Unknown, "no figures"},
		"a source that is always busy, with no backlog": {subtasks{on("a", 1, 100)}, nil, backlog(0), diagnosis.KeepingUp, "10 records"},
		"the same with no such figure":                  {subtasks{on("a", 1, 100)}, nil, nil, diagnosis.SlowOperator, "from 1 to 2"},
		"a backlog that grows by chance":                {subtasks{on("a", 1, 100)}, nil, backlog(2), diagnosis.KeepingUp, "keeps up"},
		"a backlog grows, and nothing is busy":          {subtasks{on("a", 0.4, 1000)}, nil, backlog(5000), diagnosis.FallingBehind, "needs 6000"},
		"a backlog grows behind a busy operator":        {subtasks{on("a", 1, 100)}, nil, backlog(300), diagnosis.SlowOperator, "from 1 to 5"},
		"a busy sink that holds nothing up":             {subtasks{on("a", 0.1, 100)}, subtasks{on("a", 0.95, 100)}, nil, diagnosis.KeepingUp, "95%"},
		"a sink that is never idle":                     {subtasks{on("a", 1, 100)}, subtasks{on("a", 1, 100)}, nil, diagnosis.SlowOperator, `"the sink"`},
		"only a legacy source":                          {subtasks{legacy}, nil, nil, diagnosis.Unknown, "legacy source"},
		"a legacy source and a sink":                    {subtasks{legacy}, subtasks{on("a", 0.1, 200)}, nil, diagnosis.KeepingUp, "legacy source"},
		"a legacy source behind":                        {subtasks{legacy}, nil, backlog(100), diagnosis.FallingBehind, "needs 300"},
	} {
		t.Run(name, func(t *testing.T) {
			vertices := []fleet.Vertex{vertexOf("source", test.source...), vertexOf("sink", test.sink...)}
			found := (&rig{figures: fleet.JobFigures{Vertices: vertices, Backlog: test.backlog}}).diagnose()
			require.Equal(t, test.want, found.Verdict, found.Summary)
			require.Contains(t, found.Summary+found.Remedy, test.says)
		})
	}
}

func TestBackPressureOnAHotNodeIsPutDownToTheOperatorDownstream(t *testing.T) {
	r := rig{figures: behindASource(on("a", 0.85, 10)), hosts: map[string]diagnosis.Host{"c": hostOf(0.1, 0.1, 0, 1)}}
	found := r.diagnose()
	require.Equal(t, []any{diagnosis.SlowOperator, "the sink", 0.8}, []any{found.Verdict, found.Evidence.Vertex, found.Evidence.MostBackPressured})
}

func TestAVerdictHoldsThroughABlipButNotForLonger(t *testing.T) {
	var tracker diagnosis.Tracker
	r := rig{now: time.Now(), hosts: map[string]diagnosis.Host{"a": hostOf(0.3, 0.3, 0, 1)}}
	// verdictsOver asks every five seconds.
	verdictsOver := func(length time.Duration, figures fleet.JobFigures) (verdicts []diagnosis.Verdict) {
		r.figures = figures
		for range length / (5 * time.Second) {
			r.now = r.now.Add(5 * time.Second)
			tracker.Forget(r.now)
			verdicts = append(verdicts, tracker.Diagnose(r.workload()).Verdict)
		}
		return slices.Compact(verdicts)
	}
	slowed, skewed := oneVertex(on("a", 1, 40), on("b", 0.2, 100)), oneVertex(on("a", 1, 470), on("b", 0.2, 100))
	type verdicts = []diagnosis.Verdict
	require.Equal(t, verdicts{diagnosis.Skew}, verdictsOver(5*time.Second, skewed))
	require.Equal(t, verdicts{diagnosis.HotNode}, verdictsOver(time.Minute, slowed), "the first verdict had not stood for long")
	require.Equal(t, verdicts{diagnosis.HotNode}, verdictsOver(25*time.Second, skewed))
	require.Equal(t, verdicts{diagnosis.HotNode}, verdictsOver(5*time.Second, slowed))
	require.Equal(t, verdicts{diagnosis.HotNode, diagnosis.Skew}, verdictsOver(30*time.Second, skewed))
	require.Equal(t, verdicts{diagnosis.Skew}, verdictsOver(time.Minute, skewed))
	require.Equal(t, verdicts{diagnosis.Unknown}, verdictsOver(5*time.Second, oneVertex()), "no verdict outlasts its figures")
}
