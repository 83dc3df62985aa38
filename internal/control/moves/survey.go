package moves

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"slotwise/internal/diagnosis"
	"slotwise/internal/fleet"
	"slotwise/internal/plan"
	"slotwise/internal/record"
)

// maxAdviceOfAnOwner keeps a JobManager that lists jobs without end from slowing all surveys.
const maxAdviceOfAnOwner = 1000

// pollGrace is how long a cluster keeps its holds and its advice while its polls fail.
const pollGrace = time.Minute

// longestResolution is the most time between two readings that Metrics-Server and Prometheus usually have.
const longestResolution = time.Minute

// LongestGapAt suits surveys at an interval, of which one may fail.
func LongestGapAt(interval time.Duration) time.Duration { return 2*interval + 10*time.Second }

// surveyed is the view of a polled cluster, with what only a survey knows.
type surveyed struct {
	*view
	heat     heat
	workload *diagnosis.Workload
	// watchedSince is the earliest that a hold can have begun.
	watchedSince time.Time
	candidates   []candidate
}

func (s *surveyed) diagnose(job fleet.Job) diagnosis.Diagnosis {
	return s.verdicts.Diagnose(s.workload, job)
}

// Survey renews the advice, approves what is to be automatic, and follows the moves that are under
// way. Calls must not overlap.
func (m *Mover) Survey(ctx context.Context) error {
	snapshot := m.Snapshot()
	if !snapshot.Settled() {
		return nil
	}
	// A hold counts only while moves could be stored.
	if err := m.RenewRules(ctx); err != nil {
		return err
	}
	inGrace := clustersInGrace(snapshot, m.Now())
	clusters, err := m.lookAtClusters(ctx, snapshot, inGrace)
	if err != nil {
		return err
	}
	if err := m.planCandidates(ctx, snapshot, clusters); err != nil {
		return err
	}
	return m.changeMoves(ctx, func(stored []record.Move) ([]record.Move, error) {
		lastAdvice := map[plan.Job]record.Move{}
		var approved, advice []record.Move
		for _, move := range stored {
			switch {
			case !move.State.IsAdvice():
				follow(&move, clusters[move.Cluster], m.Now())
				approved = append(approved, move)
			case inGrace[move.Cluster]:
				advice = append(advice, move)
			default:
				lastAdvice[plan.Job{Cluster: move.Cluster, ID: move.Job}] = move
			}
		}
		for _, name := range slices.Sorted(maps.Keys(clusters)) {
			for _, c := range clusters[name].candidates {
				isMoving := func(move record.Move) bool {
					return move.Cluster == name && move.Job == c.job.ID && move.State.IsUnderWay()
				}
				if slices.ContainsFunc(approved, isMoving) {
					continue
				}
				move, exists := clusters[name].advise(c, lastAdvice[plan.Job{Cluster: name, ID: c.job.ID}], approved)
				if exists && move.State.IsAdvice() {
					advice = append(advice, move)
				} else if exists {
					approved = append(approved, move)
				}
			}
		}
		return append(approved, advice...), nil
	})
}

func clustersInGrace(snapshot *fleet.Snapshot, now time.Time) map[string]bool {
	inGrace := map[string]bool{}
	for _, source := range snapshot.Sources {
		if source.Kind == fleet.Flink && source.Error != "" && now.Sub(source.SucceededAt) < pollGrace {
			inGrace[source.Name] = true
		}
	}
	return inGrace
}

// lookAtClusters returns each polled cluster, and notes which of its nodes are hot or slow.
func (m *Mover) lookAtClusters(ctx context.Context, snapshot *fleet.Snapshot, inGrace map[string]bool) (map[string]*surveyed, error) {
	clusters := map[string]*surveyed{}
	heats, shortSince := map[string]heat{}, map[plan.Job]time.Time{}
	for name := range inGrace {
		heats[name] = m.heat[name]
	}
	for name := range snapshot.ClustersSlowly(ctx) {
		v, err := m.Of(snapshot, name)
		if err != nil {
			return nil, err
		}
		m.noteLook(v.Now())
		heats[name] = m.heat[name].after(v, v.Now().Add(-m.LongestGap-longestResolution))
		clusters[name] = &surveyed{view: &view{View: v, verdicts: m.Verdicts}, heat: heats[name], workload: v.Workload()}
	}
	m.noteLook(m.Now())
	for _, s := range clusters {
		s.watchedSince = m.watchedSince
		s.findCandidates(m.shortSince, shortSince)
	}
	m.heat, m.shortSince = heats, shortSince
	return clusters, ctx.Err()
}

// planCandidates reads the stored state only of the few clusters that have one. Jobs with nodes to leave go first.
func (m *Mover) planCandidates(ctx context.Context, snapshot *fleet.Snapshot, clusters map[string]*surveyed) (err error) {
	const timeForLeaving, timeForOthers = time.Second, 200 * time.Millisecond
	var leaving, others []plan.Job
	advised := map[string]int{}
	for _, name := range slices.Sorted(maps.Keys(clusters)) {
		s := clusters[name]
		s.candidates = s.candidates[:min(len(s.candidates), maxAdviceOfAnOwner-advised[s.owner()])]
		advised[s.owner()] += len(s.candidates)
		for _, c := range s.candidates {
			if c.hasNodesToLeave() {
				leaving = append(leaving, plan.Job{Cluster: name, ID: c.job.ID})
			} else {
				others = append(others, plan.Job{Cluster: name, ID: c.job.ID})
			}
		}
		if len(s.candidates) > 0 {
			if s.view, err = m.look(ctx, snapshot, name); err != nil {
				return err
			}
		}
	}
	urgent, urgentErr := m.PlanAll(ctx, snapshot, leaving, timeForLeaving)
	plans, err := m.PlanAll(ctx, snapshot, others, timeForOthers)
	for name, s := range clusters {
		for i, c := range s.candidates {
			job := plan.Job{Cluster: name, ID: c.job.ID}
			s.candidates[i].plan = cmp.Or(urgent[job], plans[job])
		}
	}
	return cmp.Or(urgentErr, err)
}

// noteLook starts all holds again after an outage, or after a time in which another replica led.
func (m *Mover) noteLook(now time.Time) {
	if now.Sub(m.lookedAt) > m.LongestGap {
		m.watchedSince = now
	}
	m.lookedAt = now
}
