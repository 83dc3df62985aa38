package capacity

import (
	"cmp"
	"context"
	"math"
	"sync"
	"time"

	"slotwise/internal/diagnosis"
	"slotwise/internal/fleet"
	"slotwise/internal/record"
)

// rewriteInterval is how often a speed or a demand is stored again if it has hardly changed.
const rewriteInterval = 5 * time.Minute

// LearnerStore is what learning needs of Postgres.
type LearnerStore interface {
	RecordJobSamples(ctx context.Context, cluster string, samples []record.JobRun) error
	RecordSpeeds(context.Context, record.Speeds) error
	RecordDemands(ctx context.Context, job record.JobName, demands record.Demands, runningIDs []string) error
}

// Learner records what the slots and subtasks of running jobs use, and how fast their nodes are.
type Learner struct {
	*Views
	Store LearnerStore

	speeds speedLearner
	// jobs are by cluster, and then by id.
	jobs     map[string]map[string]*watchedJob
	passedAt time.Time
}

// watchedJob is what the learner remembers of a running job.
type watchedJob struct {
	// figuresAt is the time of the last figures that were sampled.
	figuresAt time.Time
	// unconfirmed wait for a reading of their node.
	unconfirmed []speedSample
	// demands are by vertex.
	demands  map[string]record.VertexDemand
	storedAt time.Time
	// storedCPU is the sum of the demands that were last stored.
	storedCPU float64
}

// Learn takes one sample of each running job. Calls must not overlap.
func (l *Learner) Learn(ctx context.Context) error {
	// After a gap, another replica may have been the one that learns.
	if l.Now().Sub(l.passedAt) > time.Minute {
		learned, err := l.Source.Learned(ctx, nil)
		if err != nil {
			return err
		}
		l.speeds = newSpeedLearner(learned.LearnedSpeeds)
	}
	snapshot := l.Snapshot()
	jobs := map[string]map[string]*watchedJob{}
	for name := range snapshot.ClustersSlowly(ctx) {
		view, err := l.Of(snapshot, name)
		if err != nil {
			return err
		}
		jobs[name], err = l.learnFrom(ctx, view)
		if err != nil {
			return err
		}
	}
	l.speeds.forget(snapshot)
	l.jobs, l.passedAt = jobs, l.Now()
	return ctx.Err()
}

// StoreSoon makes the next sample store the demands, which is otherwise done only every few minutes.
func (l *Learner) StoreSoon() {
	for _, jobs := range l.jobs {
		for _, job := range jobs {
			job.storedAt = time.Time{}
		}
	}
}

func (l *Learner) learnFrom(ctx context.Context, v *View) (map[string]*watchedJob, error) {
	if err := l.Store.RecordJobSamples(ctx, v.cluster, v.sampleJobs()); err != nil {
		return nil, err
	}
	jobs := map[string]*watchedJob{}
	workload := v.Workload()
	speeds := sync.OnceValue(func() map[string]float64 { return v.SpeedsOf(v.Polled().Nodes()) })
	for id, job := range v.Polled().Jobs {
		if job.RunningSince.IsZero() {
			continue
		}
		watched := cmp.Or(l.jobs[v.cluster][id], &watchedJob{})
		jobs[id] = watched
		if job.Figures.At.After(watched.figuresAt) {
			watched.addSpeeds(v, job, workload.SampleNodes(job, speeds()))
			watched.addDemands(workload.Demands(job, speeds()), job)
			watched.figuresAt = job.Figures.At
		}
		l.speeds.confirm(v, watched)
		if due := watched.dueDemands(v.now); due != nil {
			if err := l.Store.RecordDemands(ctx, record.JobName{Cluster: v.cluster, Name: job.Name}, due, namesakesOf(job, v.Polled())); err != nil {
				return nil, err
			}
			watched.storedAt, watched.storedCPU = v.now, watched.cpu()
		}
	}
	return jobs, l.speeds.store(ctx, l.Store)
}

// namesakesOf are the ids of the running jobs that have the job's name.
func namesakesOf(job fleet.Job, cluster *fleet.Cluster) (ids []string) {
	for id, other := range cluster.Jobs {
		if other.Name == job.Name && !other.Ended() {
			ids = append(ids, id)
		}
	}
	return ids
}

// addDemands forgets a vertex that has no sample, as the job is then restarting.
func (j *watchedJob) addDemands(samples []diagnosis.Demand, job fleet.Job) {
	demands := make(map[string]record.VertexDemand, len(samples))
	for _, sample := range samples {
		demand := j.demands[sample.Vertex].With(sample, job.Figures.At)
		demand.Job = job.ID
		demands[sample.Vertex] = demand
		if demand.Samples == 1 {
			j.storedAt = time.Time{}
		}
	}
	j.demands = demands
}

func (j *watchedJob) cpu() (sum float64) {
	for _, demand := range j.demands {
		for _, cpu := range demand.CPU {
			sum += float64(cpu)
		}
	}
	return sum
}

// dueDemands is nil unless it is time to store them.
func (j *watchedJob) dueDemands(now time.Time) (due []record.VertexDemand) {
	const minSamples, clearChange = 3, 0.2
	hasChanged := math.Abs(j.cpu()-j.storedCPU) > clearChange*j.storedCPU
	if !hasChanged && now.Sub(j.storedAt) < rewriteInterval {
		return nil
	}
	for _, demand := range j.demands {
		if demand.Samples >= minSamples {
			due = append(due, demand)
		}
	}
	// Vertices that began a little later are stored with the others.
	if len(due) < len(j.demands) {
		return nil
	}
	return due
}
