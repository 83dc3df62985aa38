package lab

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"slotwise/flinkapi"
)

// JobSpec names a class of test/jobs, and its arguments.
type JobSpec struct {
	Class       string
	Arguments   []string
	Parallelism int
	// Config is for this job alone.
	Config Config
}

// Idle holds its slots until it is cancelled.
func Idle(parallelism int) JobSpec { return JobSpec{Class: "Idle", Parallelism: parallelism} }

// WordCount counts the words of the given number of lines. The mode is STREAMING or BATCH.
func WordCount(mode string, lines, parallelism int) JobSpec {
	return JobSpec{Class: "WordCount", Arguments: []string{mode, strconv.Itoa(lines)}, Parallelism: parallelism}
}

// Job is a submitted job.
type Job struct {
	ID    string
	class string
	flink *Flink
}

// Placement counts slots by TaskManager id.
type Placement map[string]int

// PlacementOf counts an order.
func PlacementOf(order []string) Placement {
	placement := Placement{}
	for _, id := range order {
		placement[id]++
	}
	return placement
}

// Result is a job that finished with the right output.
type Result struct {
	// Began and Ended are Flink's own times of the submission and the end.
	Began, Ended time.Time
	Placement    Placement
}

// Seconds is how long the job took.
func (r Result) Seconds() float64 { return r.Ended.Sub(r.Began).Seconds() }

// Submit starts a job through Flink's REST API.
func (f *Flink) Submit(ctx context.Context, spec JobSpec) (Job, error) {
	var started struct{ JobID string }
	err := check(f.rest.R().SetContext(ctx).SetResult(&started).SetBody(map[string]any{
		"entryClass": "slotwise.jobs." + spec.Class, "programArgsList": spec.Arguments,
		"parallelism": spec.Parallelism, "flinkConfiguration": spec.Config,
	}).Post("/jars/" + f.jarID + "/run"))
	return Job{ID: started.JobID, class: spec.Class, flink: f}, err
}

// Run runs a job to its end, and waits until its slots are free again.
func (f *Flink) Run(ctx context.Context, spec JobSpec) (Result, error) {
	job, err := f.Submit(ctx, spec)
	if err != nil {
		return Result{}, err
	}
	result, err := job.Wait(ctx)
	if err != nil {
		return result, err
	}
	return result, f.AwaitFreeSlots(ctx)
}

// Place starts an idle job, notes where Flink ran it, and cancels it.
func (f *Flink) Place(ctx context.Context, parallelism int) (Placement, error) {
	job, err := f.Submit(ctx, Idle(parallelism))
	if err != nil {
		return nil, err
	}
	placement, err := job.AwaitRunning(ctx)
	if err != nil {
		return nil, err
	}
	if err := job.Cancel(ctx); err != nil {
		return nil, err
	}
	return placement, f.AwaitFreeSlots(ctx)
}

// AwaitFreeSlots waits until no job holds a slot.
func (f *Flink) AwaitFreeSlots(ctx context.Context) error {
	return Await(ctx, time.Minute, func() error { return f.allSlotsFree(ctx) })
}

// Wait waits for the job's end, and checks its output.
func (j Job) Wait(ctx context.Context) (Result, error) {
	if err := j.await(ctx, func(status flinkapi.Job) bool { return status.State == "FINISHED" }); err != nil {
		return Result{}, err
	}
	var times struct {
		Began int64 `json:"start-time"`
		Ended int64 `json:"end-time"`
	}
	// Flink answers from a cache, which may still hold the running job.
	err := Await(ctx, time.Minute, func() error {
		if err := check(j.flink.rest.R().SetContext(ctx).SetResult(&times).Get("/jobs/" + j.ID)); err != nil || times.Ended > 0 {
			return err
		}
		return fmt.Errorf("job %s has no end time", j.ID)
	})
	if err != nil {
		return Result{}, err
	}
	if err := j.checkOutput(ctx); err != nil {
		return Result{}, err
	}
	placement, err := j.Placement(ctx)
	return Result{Began: time.UnixMilli(times.Began), Ended: time.UnixMilli(times.Ended), Placement: placement}, err
}

func (j Job) await(ctx context.Context, reached func(flinkapi.Job) bool) error {
	return Await(ctx, 10*time.Minute, func() error {
		jobs, err := j.flink.Client.Jobs(ctx)
		if err != nil {
			return permanentError{err}
		}
		i := slices.IndexFunc(jobs, func(job flinkapi.Job) bool { return job.ID == j.ID })
		switch {
		case i >= 0 && reached(jobs[i]):
			return nil
		case i >= 0 && jobs[i].Ended():
			reply, _ := j.flink.rest.R().SetContext(ctx).Get("/jobs/" + j.ID + "/exceptions")
			return permanentError{fmt.Errorf("job %s is %s: %.3000s", j.ID, jobs[i].State, reply)}
		}
		return fmt.Errorf("job %s is not there yet", j.ID)
	})
}

func (j Job) checkOutput(ctx context.Context) error {
	if j.class == tallyClass {
		return j.checkTally()
	}
	var reply struct {
		Accumulators []struct{ Name, Value string } `json:"user-task-accumulators"`
	}
	if err := check(j.flink.rest.R().SetContext(ctx).SetResult(&reply).Get("/jobs/" + j.ID + "/accumulators")); err != nil {
		return err
	}
	sums := map[string]string{}
	for _, accumulator := range reply.Accumulators {
		sums[accumulator.Name] = accumulator.Value
	}
	if sums["expected"] == "" || sums["expected"] != sums["actual"] {
		return fmt.Errorf("job %s has the wrong output: its checksums are %v", j.ID, sums)
	}
	return nil
}

// Placement is where the subtasks of the job's source ran, by Flink's own account.
func (j Job) Placement(ctx context.Context) (Placement, error) {
	var placement Placement
	err := Await(ctx, time.Minute, func() error {
		graph, err := j.flink.Client.JobGraph(ctx, j.ID)
		if err != nil {
			return err
		}
		source := slices.IndexFunc(graph.Vertices, func(v flinkapi.Vertex) bool { return strings.HasPrefix(v.Name, "Source") })
		if source < 0 {
			return fmt.Errorf("job %s has no source yet", j.ID)
		}
		subtasks, err := j.flink.Client.Attempts(ctx, j.ID, graph.Vertices[source].ID)
		placement = Placement{}
		for _, subtask := range subtasks {
			placement[subtask.TaskManagerID]++
		}
		if err == nil && (len(subtasks) == 0 || placement["(unassigned)"] > 0) {
			return fmt.Errorf("job %s has subtasks with no slot", j.ID)
		}
		return err
	})
	return placement, err
}

// WarmUp runs a job several times on all slots and with no budgets, so that each JVM compiles it.
func (f *Flink) WarmUp(ctx context.Context, spec JobSpec, times int) error {
	spec.Parallelism = len(f.taskManagers) * SlotsPerNode
	return f.lab.Unthrottled(func() error {
		for range times {
			if _, err := f.Run(ctx, spec); err != nil {
				return err
			}
		}
		return nil
	})
}
