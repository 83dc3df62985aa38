package simulate

import (
	"cmp"
	"errors"
	"slices"

	"slotwise/internal/record"
	"slotwise/internal/simulate/trace"
	"slotwise/slots"
)

// ErrNoHistory means that there is nothing to replay.
var ErrNoHistory = errors.New("no reading of the cluster's nodes has been recorded in that time")

// SetHistory takes a cluster, with the load that was recorded of each of its nodes.
func (m *Model) SetHistory(cluster slots.Request, scoresOf func(node string) ([]record.NodeScore, error)) (err error) {
	// The history leaves out Flink's own load, so its slots are free too.
	for i, tm := range cluster.TaskManagers {
		cluster.TaskManagers[i].FreeSlots = tm.Slots
	}
	m.SetCluster(cluster)
	history := map[string][]record.NodeScore{}
	for _, node := range m.Cluster.Nodes {
		history[node.Name], err = scoresOf(node.Name)
		if err != nil {
			return err
		}
	}
	m.Trace, err = traceOf(history)
	return err
}

// traceOf turns recorded scores, by node, into the load that was not Flink's.
func traceOf(history map[string][]record.NodeScore) (trace.Trace, error) {
	nodes := map[string][]trace.Sample{}
	for name, scores := range history {
		for _, score := range scores {
			if score.Usage != nil && score.Allocatable.CPU > 0 && score.Allocatable.Memory > 0 {
				nodes[name] = append(nodes[name], trace.Sample{
					Seconds: float64(score.RecordedAt.UnixMilli()) / 1000,
					CPU:     min(1, float64(max(0, score.Usage.CPU-score.TaskManagerCPU)/score.Allocatable.CPU)),
					Memory:  min(1, float64(score.Usage.Memory)/float64(score.Allocatable.Memory)),
				})
			}
		}
	}
	if len(nodes) == 0 {
		return trace.Trace{}, ErrNoHistory
	}
	return trace.New(nodes), nil
}

// JobsOf turns the runs that began during the model's trace into jobs. Each has the CPU time that
// it was measured to use, and would take all the CPU that a slot is expected to.
func JobsOf(runs []record.JobRun, model Model) []Job {
	var jobs []Job
	for _, run := range runs {
		if at := float64(run.BeganAt.UnixMilli())/1000 - model.Trace.Start; at >= 0 {
			busy := float64(run.SlotCPU / model.Cluster.Options.SlotCPU)
			jobs = append(jobs, Job{At: at, Seconds: run.ReadAt.Sub(run.BeganAt).Seconds() * busy, Slots: run.Slots})
		}
	}
	slices.SortStableFunc(jobs, func(a, b Job) int { return cmp.Compare(a.At, b.At) })
	return jobs
}
