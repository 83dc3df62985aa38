package moves

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"slotwise/internal/diagnosis"
	"slotwise/internal/fleet"
	"slotwise/internal/quota"
	"slotwise/internal/record"
	"slotwise/internal/settings"
	"slotwise/slots"
)

const (
	// A plan takes up to a second, so a survey makes few of them, and each is kept for a while.
	plansInASurvey = 2
	replanInterval = 15 * time.Second
)

// imbalance is what the mover remembers of a job that is short of CPU.
type imbalance struct {
	since, plannedAt time.Time
	// speedUp is what a better use of the same slots would gain. It is 0 if no TaskManager of the job is full.
	speedUp float64
	// worst is its most loaded TaskManager, and losing are those that some subtask would leave.
	worst  string
	losing []string
}

// followImbalances notes which jobs are short of CPU, and plans for those that have waited longest.
func (m *Mover) followImbalances(ctx context.Context, clusters map[string]*surveyed) error {
	next := map[subject]*imbalance{}
	var due []subject
	for name, s := range clusters {
		s.imbalances = map[string]*imbalance{}
		if s.Settings.Mode == settings.Off || !s.Settings.PlaceSubtasks {
			continue
		}
		for id, job := range s.Polled().Jobs {
			if job.RunningSince.IsZero() || !s.diagnose(job).Verdict.IsShortOfCPU() {
				continue
			}
			key := subject{name, id}
			found := m.imbalances[key]
			if found == nil || found.since.Before(job.RunningSince) {
				found = &imbalance{since: s.Now}
			}
			next[key], s.imbalances[id] = found, found
			if s.Now.Sub(found.plannedAt) >= replanInterval {
				due = append(due, key)
			}
		}
	}
	m.imbalances = next
	slices.SortFunc(due, func(a, b subject) int { return next[a].plannedAt.Compare(next[b].plannedAt) })
	due = quota.FairOrder(due, func(key subject) (string, int) { return clusters[key.cluster].owner(), 1 })
	for _, key := range due[:min(len(due), plansInASurvey)] {
		s := clusters[key.cluster]
		job := s.Polled().Jobs[key.job]
		demands, err := m.Store.Demands(ctx, key.cluster, job.Name)
		if err != nil {
			return err
		}
		*next[key] = s.planImbalance(job, demands, next[key].since)
	}
	return nil
}

func (s *surveyed) planImbalance(job fleet.Job, demands []record.VertexDemand, since time.Time) imbalance {
	found := imbalance{since: since, plannedAt: s.Now}
	layout, _ := s.LayoutOf(job)
	if layout == nil {
		return found
	}
	// A layout that can't be planned gets no advice. The job's page says why.
	plan, err := s.Reassign(layout, demands)
	if err != nil || !plan.IsMeasured || plan.Declined != "" || plan.FlinkWorstLoad < slots.FullLoad {
		return found
	}
	found.speedUp = plan.SpeedUp
	found.worst = slices.MaxFunc(plan.TaskManagers, func(a, b slots.TaskManagerLoad) int { return cmp.Compare(a.FlinkLoad, b.FlinkLoad) }).ID
	losing := map[string]bool{}
	for i, slot := range layout.Current {
		if slices.ContainsFunc(slot.Subtasks, func(subtask slots.Subtask) bool { return !slices.Contains(plan.Slots[i].Subtasks, subtask) }) {
			losing[slot.TaskManager] = true
		}
	}
	found.losing = slices.Sorted(maps.Keys(losing))
	return found
}

func (m *Mover) mightRebalance(cluster *fleet.Cluster) bool {
	for id := range cluster.Jobs {
		if m.imbalances[subject{cluster.Name, id}] != nil {
			return true
		}
	}
	return false
}

// ripeImbalance is nil unless the job has been short of CPU for the hold time, and would gain enough from a rebalance.
func (s *surveyed) ripeImbalance(jobID string) *imbalance {
	found := s.imbalances[jobID]
	if found == nil || found.speedUp < minSpeedUp {
		return nil
	}
	ripe := *found
	ripe.since = fleet.Latest(found.since, s.watchedSince)
	if s.Now.Sub(ripe.since) < s.Settings.MoveHold() {
		return nil
	}
	return &ripe
}

// weighRebalance is [surveyed.weigh] for a move that keeps the job's slots.
func (s *surveyed) weighRebalance(move *record.Move, c candidate, approved []record.Move) (whyNot string) {
	found, inspection := c.imbalance, s.hook.Jobs[move.Job]
	move.Rebalance, move.HotSince = true, found.since
	move.From, move.AlsoFrom = s.Polled().TaskManager(found.worst).Place(), nil
	move.Diagnosis = new(s.diagnose(c.job))
	move.Result.ThroughputBefore, move.Result.BacklogBefore = s.throughputOf(c.job), backlogOf(c.job)
	move.MovePlan = record.MovePlan{TaskManagers: []string{}, SpeedUp: found.speedUp, GainSeconds: gainOf(s.Now.Sub(found.since), found.speedUp)}
	move.CostSeconds, move.RestoreBytes = restartOf(*move, inspection, approved).price(found.losing)
	if reason := s.forbids(*move); reason != "" && s.Settings.Mode != settings.Shadow {
		return reason
	}
	if move.GainSeconds <= move.CostSeconds {
		whyNot = fmt.Sprintf("the placement has cost %.0f s so far, and a restart would cost %.0f s", move.GainSeconds, move.CostSeconds)
	}
	whyNot = cmp.Or(inspection.Obstacle, whyNot, s.awaitsHook(c.job))
	if whyNot == "" && !inspection.TakesAssignments {
		return "the hook can't place this job's subtasks: it is an older hook, or Flink starts the job in several parts"
	}
	return cmp.Or(whyNot, s.limits().Forbid(*move, approved, s.Now))
}

// hasRecovered reports whether a job that was to be rebalanced now needs no more CPU.
func (s *surveyed) hasRecovered(move record.Move) bool {
	job := s.Polled().Jobs[move.Job]
	return job.ID != "" && s.diagnose(job).Verdict == diagnosis.KeepingUp
}
