package mover

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/google/uuid"

	"slotwise/internal/decision"
	"slotwise/internal/diagnosis"
	"slotwise/internal/fleet"
	"slotwise/internal/moves"
	"slotwise/internal/settings"
	"slotwise/internal/store"
)

// A restart is taken to cost this much, until one of the job has been measured.
const (
	usualPause            = 10 * time.Second
	restoredBytesInSecond = 100 << 20
)

// Survey renews the advice, approves what is to be automatic, and follows the moves that are under
// way. Calls must not overlap.
func (m *Mover) Survey(ctx context.Context) error {
	snapshot := m.Snapshot()
	if !snapshot.Settled() {
		return nil
	}
	scenes, heat := map[string]*scene{}, map[string]moves.Heat{}
	for name, cluster := range snapshot.Clusters {
		s, err := m.look(ctx, snapshot, store.Question{Cluster: name, SkipMemory: true})
		if err != nil {
			return err
		}
		var hot []string
		for _, tm := range cluster.TaskManagers {
			if s.isHot(tm.Node) {
				hot = append(hot, tm.Node)
			}
		}
		// Few clusters have a job that might move, and only those need their memory.
		if len(hot)+len(s.Quarantines) > 0 {
			if s.Memory, err = m.Store.Memory(ctx, name); err != nil && !errors.Is(err, store.ErrNotFound) {
				return err
			}
		}
		scenes[name], heat[name] = s, m.heat[name].After(hot, s.now)
	}
	m.heat = heat
	return m.changeMoves(ctx, func(stored []moves.Move) ([]moves.Move, error) {
		advice, all := map[subject]moves.Move{}, []moves.Move{}
		for _, move := range stored {
			if move.State.IsAdvice() {
				advice[subjectOf(move)] = move
			} else {
				follow(&move, scenes[move.Cluster], m.Now())
				all = append(all, move)
			}
		}
		var renewed []moves.Move
		for _, name := range slices.Sorted(maps.Keys(scenes)) {
			for _, move := range scenes[name].candidates(heat[name], advice, all) {
				if scenes[name].advise(&move, all); move.State.IsAdvice() {
					renewed = append(renewed, move)
				} else {
					all = append(all, move)
				}
			}
		}
		return append(all, renewed...), nil
	})
}

type subject struct{ cluster, job, node string }

func subjectOf(move moves.Move) subject { return subject{move.Cluster, move.Job, move.From} }

// candidates are the jobs on nodes that are being drained, or that have stayed hot under them.
func (s *scene) candidates(heat moves.Heat, advice map[subject]moves.Move, approved []moves.Move) (found []moves.Move) {
	seen := map[subject]bool{}
	for _, move := range approved {
		seen[subjectOf(move)] = seen[subjectOf(move)] || move.State.IsUnderWay()
	}
	for _, tm := range s.cluster.TaskManagers {
		for _, id := range slices.Sorted(maps.Keys(tm.SlotsByJob)) {
			job, key := s.cluster.Jobs[id], subject{s.cluster.Name, id, nodeOf(tm)}
			if seen[key] || s.Settings.Mode == settings.Off {
				continue
			}
			seen[key] = true
			earlier := advice[key]
			move := moves.Move{
				ID: earlier.ID, Cluster: key.cluster, Job: id, JobName: job.Name, From: key.node, Drain: s.isDraining(key.node),
				State: earlier.State, CreatedAt: cmp.Or(earlier.CreatedAt, s.now), ChangedAt: earlier.ChangedAt,
			}
			if since, isHot := heat[key.node]; isHot && !job.RunningSince.IsZero() {
				// Advice keeps its date, so that a replica that has just started agrees with the others.
				move.HotSince = cmp.Or(earlier.HotSince, slices.MaxFunc([]time.Time{since, job.RunningSince}, time.Time.Compare))
			}
			if move.Drain || (!move.HotSince.IsZero() && s.now.Sub(move.HotSince) >= s.Settings.MoveHold()) {
				move.ID = cmp.Or(move.ID, uuid.NewString())
				found = append(found, move)
			}
		}
	}
	return found
}

// nodeOf lets a host stand for a node that no source knows, so that it can be drained too.
func nodeOf(tm fleet.TaskManager) string { return cmp.Or(tm.Node, tm.Host) }

func (s *scene) advise(move *moves.Move, approved []moves.Move) {
	if whyNot := s.weigh(move, approved); whyNot != "" {
		move.Enter(moves.Blocked, whyNot, s.now)
		return
	}
	move.Enter(moves.Proposed, cmp.Or(s.forbids(*move), "waiting for an operator's approval"), s.now)
	switch {
	case s.forbids(*move) != "":
	case move.Drain:
		move.Approve("drain", s.now)
	case s.Settings.MovesFor(move.JobName) == settings.AutoMoves:
		move.Approve("auto", s.now)
	}
}

// weigh fills in the diagnosis and the plan. Of the reasons against, it gives the most lasting.
func (s *scene) weigh(move *moves.Move, approved []moves.Move) (whyNot string) {
	job := s.cluster.Jobs[move.Job]
	if reason := s.forbids(*move); reason != "" && s.Settings.Mode != settings.Shadow {
		return reason
	}
	move.Result.ThroughputBefore = diagnosis.Throughput(job.Figures.Vertices)
	c := moves.Case{From: move.From, Drain: move.Drain, HotThreshold: s.Settings.HotThreshold, Slowdown: math.Inf(1), Cost: s.cost(*move, approved)}
	if !move.Drain {
		found := s.snapshot.Diagnose(s.cluster, job, s.fresh(), s.Settings.HotThreshold)
		move.Diagnosis, c.HotFor = &found, s.now.Sub(move.HotSince)
		if found.Verdict == diagnosis.Skew {
			return "the data is skewed, which no node cures: " + found.Summary
		}
		if found.Verdict != diagnosis.HotNode || found.Evidence.Node != move.From {
			// Describing all nodes is the costly part, and a smaller job can't be too large for them.
			if cpu, _ := s.usage(job, move.From); float64(cpu) >= c.HotThreshold*float64(s.snapshot.Node(move.From).Allocatable.CPU) {
				s.describe(&c, *move, approved)
				whyNot = c.Oversized()
			}
			return cmp.Or(whyNot, "this node is not what holds the job back: "+found.Summary)
		}
		c.Slowdown = found.Evidence.Slowdown
	}
	s.describe(&c, *move, approved)
	move.Plan, whyNot = moves.Weigh(c)
	return cmp.Or(c.Oversized(), s.hook.Jobs[job.ID].Obstacle, whyNot, s.awaitsHook(job), s.Settings.MoveLimits().Forbid(*move, approved, s.now))
}

func (s *scene) awaitsHook(job fleet.Job) string {
	if !decision.IsAlive(s.hook.SeenAt, s.now) {
		return "the cluster's hook does not check in, and only it can move a job"
	}
	if _, isInspected := s.hook.Jobs[job.ID]; !isInspected {
		return "the hook has yet to say whether the job can be restarted"
	}
	return ""
}

func (s *scene) cost(move moves.Move, approved []moves.Move) time.Duration {
	for _, earlier := range slices.Backward(approved) {
		if earlier.Cluster == move.Cluster && earlier.Job == move.Job && earlier.Result.PauseSeconds > 0 {
			return time.Duration(earlier.Result.PauseSeconds * float64(time.Second))
		}
	}
	return usualPause + time.Duration(s.hook.Jobs[move.Job].CheckpointBytes/restoredBytesInSecond)*time.Second
}
