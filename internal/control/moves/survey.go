package moves

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/google/uuid"

	"slotwise/internal/capacity"
	"slotwise/internal/diagnosis"
	"slotwise/internal/fleet"
	"slotwise/internal/record"
	"slotwise/internal/settings"
	"slotwise/internal/store"
)

// Survey renews the advice, approves what is to be automatic, and follows the moves that are under
// way. Calls must not overlap.
func (m *Mover) Survey(ctx context.Context) error {
	snapshot := m.Snapshot()
	if !snapshot.Settled() {
		return nil
	}
	views, err := m.lookAtClusters(ctx, snapshot)
	if err != nil {
		return err
	}
	return m.changeMoves(ctx, func(stored []record.Move) ([]record.Move, error) {
		lastAdvice := map[subject]record.Move{}
		var approved, advice []record.Move
		for _, move := range stored {
			if move.State.IsAdvice() {
				lastAdvice[subjectOf(move)] = move
			} else {
				follow(&move, views[move.Cluster], m.Now())
				approved = append(approved, move)
			}
		}
		for _, name := range slices.Sorted(maps.Keys(views)) {
			for _, move := range views[name].candidates(m.hotSince[name], lastAdvice, approved) {
				views[name].advise(&move, approved)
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

// lookAtClusters returns a view of each polled cluster, and notes which of its nodes are hot or slow.
func (m *Mover) lookAtClusters(ctx context.Context, snapshot *fleet.Snapshot) (map[string]*view, error) {
	speeds, err := m.Store.Speeds(ctx, false)
	if err != nil {
		return nil, err
	}
	views := map[string]*view{}
	hotSince := map[string]capacity.HotSince{}
	for name, cluster := range snapshot.ClustersSlowly(ctx) {
		v, err := m.look(ctx, snapshot, record.Query{Cluster: name, JobNames: cluster.RunningJobNames(), SkipClusterState: true})
		if err != nil {
			return nil, err
		}
		v.Speeds = speeds
		workload := v.Workload()
		v.diagnose = func(job fleet.Job) diagnosis.Diagnosis { return m.Verdicts.Diagnose(workload, job) }
		var hot []string
		for _, tm := range cluster.TaskManagers {
			if v.IsHot(tm.Node) || v.IsSlow(tm.Node) {
				hot = append(hot, tm.Node)
			}
		}
		// The cluster state is large, and few clusters have a job that might move.
		if len(hot)+len(v.Quarantines) > 0 {
			v.ClusterState, err = m.Store.ClusterState(ctx, name)
			if err != nil && !errors.Is(err, store.ErrNotFound) {
				return nil, err
			}
		}
		views[name] = v
		hotSince[name] = m.hotSince[name].After(hot, v.Now)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	m.hotSince = hotSince
	return views, nil
}

// subject is what a move is about. There is at most one piece of advice on each.
type subject struct{ cluster, job, node string }

func subjectOf(move record.Move) subject { return subject{move.Cluster, move.Job, move.From} }

// candidates are the jobs on nodes that are being drained, or that have stayed hot or slow under them.
func (v *view) candidates(hotSince capacity.HotSince, lastAdvice map[subject]record.Move, approved []record.Move) (found []record.Move) {
	if v.Settings.Mode == settings.Off {
		return nil
	}
	isCovered := map[subject]bool{}
	for _, move := range approved {
		if move.State.IsUnderWay() {
			isCovered[subjectOf(move)] = true
		}
	}
	for _, tm := range v.Polled().TaskManagers {
		for _, id := range slices.Sorted(maps.Keys(tm.SlotsByJob)) {
			key := subject{v.Cluster, id, nodeOf(tm)}
			if isCovered[key] {
				continue
			}
			isCovered[key] = true
			job, earlier := v.Polled().Jobs[id], lastAdvice[key]
			move := record.Move{
				ID: earlier.ID, Cluster: v.Cluster, Job: id, JobName: job.Name, From: key.node, Drain: v.isDraining(key.node),
				State: earlier.State, CreatedAt: cmp.Or(earlier.CreatedAt, v.Now), ChangedAt: earlier.ChangedAt,
			}
			if since, isHot := hotSince[key.node]; isHot && !job.RunningSince.IsZero() {
				// Advice keeps its date, so that a replica that has just started agrees with the others.
				move.HotSince = cmp.Or(earlier.HotSince, fleet.Latest(since, job.RunningSince))
			}
			hasStayedHot := !move.HotSince.IsZero() && v.Now.Sub(move.HotSince) >= v.Settings.MoveHold()
			if move.Drain || hasStayedHot {
				move.ID = cmp.Or(move.ID, uuid.NewString())
				found = append(found, move)
			}
		}
	}
	return found
}

// nodeOf lets a host stand for a node that no source knows, so that it can be drained too.
func nodeOf(tm fleet.TaskManager) string { return cmp.Or(tm.Node, tm.Host) }
