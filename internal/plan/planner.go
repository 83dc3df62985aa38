package plan

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"slotwise/internal/capacity"
	"slotwise/internal/diagnosis"
	"slotwise/internal/fleet"
	"slotwise/internal/protocol"
	"slotwise/internal/quota"
	"slotwise/internal/record"
	"slotwise/internal/settings"
	"slotwise/slots/subtasks"
)

// keptFor is how long a plan stands while only readings change. One can take a second to make.
const keptFor = 15 * time.Second

// Store is what plans need of Postgres. They do without it in an outage.
type Store interface {
	Hook(ctx context.Context, cluster string, now time.Time) (record.Hook, error)
	MovesOfJob(ctx context.Context, cluster, job string, since time.Time) ([]record.Move, error)
}

// Planner plans a job once, however many ask. It is safe for concurrent use.
type Planner struct {
	*capacity.Views
	Store    Store
	Verdicts *diagnosis.Tracker

	turns quota.Turns
	// kept has a keptPlan for each Job.
	kept sync.Map
}

// Job is a job of a polled cluster.
type Job struct{ Cluster, ID string }

type keptPlan struct {
	*Plan
	occasion          occasion
	madeAt, checkedAt time.Time
}

// occasion is all that a plan rests on, apart from readings.
type occasion struct {
	runningSince                     time.Time
	verdict                          diagnosis.Verdict
	whyNot                           string
	current                          []subtasks.Slot
	drained, hot                     []string
	refusals                         map[string]string
	freeSlots                        []int
	whyNoAssignments, whyNoRebalance record.Reason
	rulesVersion                     int64
}

func (s *subject) occasion(whyNot string) occasion {
	o := occasion{
		s.job.RunningSince, s.found.Verdict, whyNot, s.Current, s.Drained, s.Hot, maps.Clone(s.Refusals), nil,
		s.WhyNoAssignments, s.WhyNoRebalance, s.view.Known().Version,
	}
	maps.DeleteFunc(o.refusals, func(_, refusal string) bool { return refusal == "" })
	for _, tm := range s.Cluster.TaskManagers {
		o.freeSlots = append(o.freeSlots, tm.FreeSlots)
	}
	return o
}

// Plan needs the snapshot to have the job.
func (p *Planner) Plan(ctx context.Context, snapshot *fleet.Snapshot, job Job) (*Plan, error) {
	endTurn, err := p.turns.Take(ctx, job.Cluster+"/"+job.ID, 1)
	if err != nil {
		return nil, err
	}
	defer endTurn()
	s, inspection, err := p.lookAt(ctx, snapshot, job)
	if err != nil {
		return nil, err
	}
	whyNot, now := s.describe(inspection), s.view.Now()
	kept, occasion := p.keptPlan(job), s.occasion(whyNot)
	if now.Sub(kept.madeAt) >= keptFor || !reflect.DeepEqual(kept.occasion, occasion) {
		kept = keptPlan{Plan: &Plan{Options: []Option{}, Drained: s.Drained, Unknown: whyNot}, occasion: occasion, madeAt: now}
		if whyNot == "" {
			kept.Plan = s.plan()
		}
		if loan := s.loan(); loan != nil {
			kept.Options = slices.Insert(kept.Options, 0, *loan)
		}
		kept.Diagnosis = s.found
	}
	confirmed := *kept.Plan
	confirmed.PolledAt = s.view.Polled().PolledAt
	kept.Plan, kept.checkedAt = &confirmed, now
	p.kept.Store(job, kept)
	return kept.Plan, nil
}

func (p *Planner) lookAt(ctx context.Context, snapshot *fleet.Snapshot, job Job) (s *subject, inspection *protocol.Inspection, err error) {
	polled := snapshot.Clusters[job.Cluster]
	view, err := p.ReadOrRecall(ctx, snapshot, record.Query{Cluster: job.Cluster, Nodes: polled.Nodes()})
	if err != nil {
		return nil, nil, err
	}
	s = &subject{view: view, job: polled.Jobs[job.ID]}
	workload := view.Workload()
	s.found = p.Verdicts.Diagnose(workload, s.job)
	if s.found.Verdict == diagnosis.KeepingUp {
		// That verdict is held through a blip, which a move's own hold time rules out.
		s.found = workload.Diagnose(s.job)
	}
	_ = p.Try(ctx, func(ctx context.Context) error { // No move is made in an outage.
		hook, err := p.Store.Hook(ctx, job.Cluster, view.Now())
		if said, isInspected := hook.Jobs[job.ID]; isInspected {
			inspection = &said
		}
		if err == nil {
			s.moves, err = p.Store.MovesOfJob(ctx, job.Cluster, job.ID, view.Now().Add(-settings.LongestMoveLookBack))
		}
		return err
	})
	return s, inspection, nil
}

func (p *Planner) keptPlan(job Job) keptPlan {
	stored, _ := p.kept.Load(job)
	kept, _ := stored.(keptPlan)
	return kept
}

// PlanAll starts no plan after its time. Namespaces take turns, and the jobs that have waited longest go first.
// Each of the others has its last plan, if that is of the same run.
func (p *Planner) PlanAll(ctx context.Context, snapshot *fleet.Snapshot, jobs []Job, planningTime time.Duration) (map[Job]*Plan, error) {
	jobs = slices.SortedFunc(slices.Values(jobs), func(a, b Job) int { return p.keptPlan(a).checkedAt.Compare(p.keptPlan(b).checkedAt) })
	plans, began := make(map[Job]*Plan, len(jobs)), time.Now()
	for _, job := range quota.FairOrder(jobs, func(job Job) (string, int) { return snapshot.Names.Owner(job.Cluster), 1 }) {
		if time.Since(began) < planningTime {
			if _, err := p.Plan(ctx, snapshot, job); err != nil {
				return nil, err
			}
		}
		if kept := p.keptPlan(job); kept.occasion.runningSince.Equal(snapshot.Clusters[job.Cluster].Jobs[job.ID].RunningSince) {
			plans[job] = kept.Plan
		}
	}
	return plans, nil
}

// Forget drops the plans of jobs that are gone.
func (p *Planner) Forget(snapshot *fleet.Snapshot) {
	for key := range p.kept.Range {
		job := key.(Job)
		if polled := snapshot.Clusters[job.Cluster]; polled == nil || polled.Jobs[job.ID].ID == "" {
			p.kept.Delete(key)
		}
	}
}
