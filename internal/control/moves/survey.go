package moves

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"slotwise/internal/diagnosis"
	"slotwise/internal/fleet"
	"slotwise/internal/record"
	"slotwise/internal/store"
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
	// imbalances are by job id.
	imbalances map[string]*imbalance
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
	inGrace := clustersInGrace(snapshot, m.Now())
	clusters, err := m.lookAtClusters(ctx, snapshot, inGrace)
	if err != nil {
		return err
	}
	if err := m.followImbalances(ctx, clusters); err != nil {
		return err
	}
	return m.changeMoves(ctx, func(stored []record.Move) ([]record.Move, error) {
		lastAdvice := map[subject]record.Move{}
		var approved, advice []record.Move
		for _, move := range stored {
			switch {
			case !move.State.IsAdvice():
				follow(&move, clusters[move.Cluster], m.Now())
				approved = append(approved, move)
			case inGrace[move.Cluster]:
				advice = append(advice, move)
			default:
				lastAdvice[subjectOf(move)] = move
			}
		}
		advised := map[string]int{}
		for _, name := range slices.Sorted(maps.Keys(clusters)) {
			for _, one := range clusters[name].candidates(lastAdvice, approved) {
				advised[clusters[name].owner()]++
				if advised[clusters[name].owner()] > maxAdviceOfAnOwner {
					break
				}
				move := clusters[name].advise(one, approved)
				if move.State.IsAdvice() {
					advice = append(advice, move)
				} else {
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
	speeds, err := m.Store.Speeds(ctx, false)
	if err != nil {
		return nil, err
	}
	clusters := map[string]*surveyed{}
	heats := map[string]heat{}
	for name := range inGrace {
		heats[name] = m.heat[name]
	}
	for name, cluster := range snapshot.ClustersSlowly(ctx) {
		v, err := m.look(ctx, snapshot, record.Query{Cluster: name, JobNames: cluster.RunningJobNames(), SkipClusterState: true})
		if err != nil {
			return nil, err
		}
		v.Speeds = speeds
		m.noteLook(v.Now)
		heats[name] = m.heat[name].after(&v.View, v.Now.Add(-m.LongestGap-longestResolution))
		clusters[name] = &surveyed{view: v, heat: heats[name], workload: v.Workload()}
		// The cluster state is large, and few clusters have a job that might move.
		if len(heats[name].since)+len(v.Quarantines) > 0 || slices.ContainsFunc(cluster.Nodes(), v.isDraining) || m.mightRebalance(cluster) {
			v.ClusterState, err = m.Store.ClusterState(ctx, name)
			if err != nil && !errors.Is(err, store.ErrNotFound) {
				return nil, err
			}
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	m.noteLook(m.Now())
	for _, s := range clusters {
		s.watchedSince = m.watchedSince
	}
	m.heat = heats
	return clusters, nil
}

// noteLook starts all holds again after an outage, or after a time in which another replica led.
func (m *Mover) noteLook(now time.Time) {
	if now.Sub(m.lookedAt) > m.LongestGap {
		m.watchedSince = now
	}
	m.lookedAt = now
}
