package irlate_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"slotwise/internal/control/backups/irlate"
	"slotwise/internal/fleet"
	"slotwise/internal/record"
)

// cluster has eight tasks that did 1,000 records in 10 s, and these, all 40 s old on the node "hot".
func cluster(late ...fleet.Task) irlate.Cluster {
	c := irlate.Cluster{Rules: irlate.Rules{MinAgeSeconds: 20, DiskBytesPerSecond: 1e6}, Slots: 12, Stages: []fleet.Stage{{Job: "job"}}}
	for i, name := range []string{"a", "b", "hot"} {
		c.Nodes = append(c.Nodes, irlate.Node{Name: name, CPU: []float64{0.2, 0.4, 1}[i], Seats: []irlate.Seat{{TaskManager: name, Free: 2}}})
	}
	for i, task := range late {
		task.Subtask, task.Node, task.AgeSeconds, task.CountedSeconds = i, "hot", 40, 40
		c.Stages[0].Tasks = append(c.Stages[0].Tasks, task)
	}
	for i := range 8 {
		finished := fleet.Task{Subtask: 10 + i, Node: c.Nodes[i%2].Name, Finished: true, Records: 1000, CountedSeconds: 10, AgeSeconds: 10}
		c.Stages[0].Tasks = append(c.Stages[0].Tasks, finished)
	}
	return c
}

func TestVerdicts(t *testing.T) {
	type tasks = []fleet.Task
	slow := fleet.Task{Records: 200}
	eachTask := func(change func(*fleet.Task)) func(*irlate.Cluster) {
		return func(c *irlate.Cluster) {
			for i := range c.Stages[0].Tasks {
				change(&c.Stages[0].Tasks[i])
			}
		}
	}
	for name, test := range map[string]struct {
		late   []fleet.Task
		change func(*irlate.Cluster)
		want   []string
	}{
		"a slow task goes to the best node": {tasks{slow}, nil, []string{"0 back-up a"}},
		"one that is nearly done is left":   {tasks{{Records: 900}}, nil, nil},
		"unless it is stuck": {
			tasks{slow, {Records: 1000, StillSeconds: 25}}, nil, []string{"1 back-up a", "0 back-up b"},
		},
		"one with a backup is left":             {tasks{{Records: 200, HasBackup: true}}, nil, nil},
		"a young one is left":                   {tasks{slow}, func(c *irlate.Cluster) { c.Rules.MinAgeSeconds = 41 }, nil},
		"ten times the data":                    {tasks{{Records: 4000}}, nil, []string{"0 skewed"}},
		"skewed, and sorting":                   {tasks{{Records: 3000, StillSeconds: 25}}, nil, []string{"0 skewed"}},
		"skewed, and a little slower by chance": {tasks{{Records: 3200, InputBytes: 100}}, nil, []string{"0 skewed"}},
		"skewed and slow, by its known input":   {tasks{{Records: 1000, InputBytes: 10}}, nil, []string{"0 back-up a"}},
		"the cap takes the longest time left first": {
			tasks{{Records: 300}, {Records: 100}, slow}, nil, []string{"1 back-up a", "2 back-up b", "0 capped"},
		},
		"the cap counts backups that run": {tasks{slow}, func(c *irlate.Cluster) { c.Backups = 2 }, []string{"0 capped"}},
		"the cap always allows one":       {tasks{slow}, func(c *irlate.Cluster) { c.Slots = 3 }, []string{"0 back-up a"}},
		"a node where tasks fail ranks lower": {
			tasks{slow}, func(c *irlate.Cluster) { c.Nodes[0].Failed = 5 }, []string{"0 back-up b"},
		},
		"a node that is as loaded takes none": {
			tasks{slow}, func(c *irlate.Cluster) { c.Nodes[2].CPU = 0.2 }, []string{"0 no-node"},
		},
		"nor does one that is barred or full": {
			tasks{slow}, func(c *irlate.Cluster) { c.Nodes[0].Barred, c.Nodes[1].Seats = true, nil }, []string{"0 no-node"},
		},
		"a slot that the job holds is room": {
			tasks{slow}, func(c *irlate.Cluster) { c.Nodes[0].Seats = []irlate.Seat{{Idle: map[string]int{"job": 1}}} }, []string{"0 back-up a"},
		},
		"before any has finished, rates alone decide": {
			tasks{slow}, eachTask(func(t *fleet.Task) { t.Finished = false }), []string{"0 back-up a"},
		},
		"with nothing counted there is no verdict": {tasks{slow}, eachTask(func(t *fleet.Task) { t.Records = 0 }), nil},
		"an IO-bound stage goes by disk and network": {tasks{slow}, func(c *irlate.Cluster) {
			eachTask(func(t *fleet.Task) { t.Bytes = 1e7 })(c)
			c.Nodes[0].Disk = 0.1
		}, []string{"0 back-up b"}},
		"a slow node takes none, however idle": {tasks{slow}, func(c *irlate.Cluster) {
			c.Nodes = append(c.Nodes, irlate.Node{Name: "weak", Seats: []irlate.Seat{{Free: 1}}})
			c.Stages[0].Tasks = append(c.Stages[0].Tasks, fleet.Task{Node: "weak", Finished: true, Records: 1000, CountedSeconds: 1000})
		}, []string{"0 back-up a"}},
	} {
		t.Run(name, func(t *testing.T) {
			c := cluster(test.late...)
			if test.change != nil {
				test.change(&c)
			}
			verdicts := irlate.Judge(c)
			var got []string
			for _, v := range verdicts {
				got = append(got, fmt.Sprint(v.Subtask, " ", v.Finding))
				if v.Target != nil {
					got[len(got)-1] += " " + v.Target.Node
				}
			}
			require.Equal(t, test.want, got)
			slices.Reverse(c.Stages[0].Tasks)
			require.Equal(t, verdicts, irlate.Judge(c), "whatever the order, and a second time")
			_, err := json.Marshal(verdicts)
			require.NoError(t, err)
		})
	}
}

func TestProgressAndTimeLeft(t *testing.T) {
	want := record.TaskEstimate{
		Progress: 0.2, RecordsPerSecond: 5, SiblingRecordsPerSecond: 100, SecondsLeft: 160, FreshSeconds: 10, DataShare: 1,
	}
	require.Equal(t, want, irlate.Judge(cluster(fleet.Task{Records: 200}))[0].TaskEstimate)
}
