package placement

import (
	"context"
	"maps"
	"slices"
	"time"

	"slotwise/internal/decision"
	"slotwise/internal/fleet"
	"slotwise/internal/store"
	"slotwise/scoring"
)

// Learn records what one slot of each running job uses, by the current readings.
func (s *Service) Learn(ctx context.Context) error {
	snapshot := s.Snapshot()
	for name, cluster := range snapshot.Clusters {
		question := store.Question{Cluster: name, SkipMemory: true}
		for _, job := range cluster.Jobs {
			if !job.RunningSince.IsZero() {
				question.JobNames = append(question.JobNames, job.Name)
			}
		}
		if len(question.JobNames) == 0 {
			continue
		}
		state, err := s.Store.State(ctx, question)
		if err != nil {
			return err
		}
		if err := s.Store.RecordJobSamples(ctx, name, sampleJobs(snapshot, cluster, state, s.Now())); err != nil {
			return err
		}
	}
	return nil
}

// sampleJobs splits each steady TaskManager's usage among its jobs, in proportion to what their
// slots are expected to use. A job that is alone is measured at once. Jobs that share come apart
// over the samples, if they mix differently on different TaskManagers.
func sampleJobs(snapshot *fleet.Snapshot, cluster *fleet.Cluster, state decision.State, now time.Time) []store.JobRun {
	state.Settings.LearnSlotCPU = true
	expected := func(jobID string) scoring.Cores {
		name := cluster.Jobs[jobID].Name
		return state.Settings.OptionsFor(name, state.LearnedSlotCPU[name]).SlotCPU
	}
	type tally struct {
		cpu    scoring.Cores
		slots  int
		readAt time.Time
	}
	tallies, held := map[string]tally{}, map[string]int{}
	for i := range cluster.TaskManagers {
		tm := &cluster.TaskManagers[i]
		var allExpected scoring.Cores
		for id, count := range tm.SlotsByJob {
			held[id] += count
			allExpected += expected(id) * scoring.Cores(count)
		}
		cpu, reading := snapshot.TaskManagerCPU(tm, freshness(state.Settings, now))
		if reading == nil || !tm.SteadySince(reading.Start()) {
			continue
		}
		for id, count := range tm.SlotsByJob {
			sum := tallies[id]
			sum.cpu += cpu * expected(id) * scoring.Cores(count) / allExpected
			sum.slots += count
			sum.readAt = slices.MaxFunc([]time.Time{sum.readAt, reading.At}, time.Time.Compare)
			tallies[id] = sum
		}
	}
	// In the order of their ids, so that two replicas never lock rows in opposite orders.
	var samples []store.JobRun
	for _, id := range slices.Sorted(maps.Keys(tallies)) {
		job, sum := cluster.Jobs[id], tallies[id]
		samples = append(samples, store.JobRun{
			ID: id, Name: job.Name, BeganAt: cluster.PolledAt.Add(-time.Duration(job.DurationMillis) * time.Millisecond),
			ReadAt: sum.readAt, Slots: held[id], SlotCPU: sum.cpu / scoring.Cores(sum.slots),
		})
	}
	return samples
}
