package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"slotwise/internal/diagnosis"
	"slotwise/internal/status/report"
	"slotwise/test/lab"
)

const (
	endless = 1_000_000_000
	// A job has run this long when the report's minute begins, and a slow node's job as long as its JIT is given.
	ageAtTheReport, ageOnASlowNode = 15 * time.Second, 120 * time.Second
	settlingTime, countingTime     = 20 * time.Second, 30 * time.Second
)

// prediction is a job on some nodes, with what the report predicted of it and what Slotwise then gained.
type prediction struct {
	Scenario  string            `json:"scenario"`
	Verdict   diagnosis.Verdict `json:"verdict"`
	Predicted float64           `json:"predicted"`
	How       string            `json:"how"`
	// Before and After are records in a second. They and Measured are absent for a job whose records are not counted.
	Before   float64 `json:"before,omitzero"`
	After    float64 `json:"after,omitzero"`
	Measured float64 `json:"measured,omitzero"`
	// Stolen is the share of the CPU time that the hypervisor withheld meanwhile.
	Stolen float64 `json:"stolen"`

	budgets []budget
	job     lab.JobSpec
}

func (t prediction) hasSlowNode() bool { return scenario{budgets: t.budgets}.hasSlowNode() }

// isCountable is false for the SQL job, whose second vertex gets its records in bursts, as windows close.
func (t prediction) isCountable() bool { return t.job.Class == "Stages" }

func (t prediction) measurement() string {
	if !t.isCountable() {
		return "nothing"
	}
	return fmt.Sprintf("%s (%.0f to %.0f)", report.Times(t.Measured), t.Before, t.After)
}

// predictions have the slow nodes last, as the service remembers them.
func predictions() (all []prediction) {
	ofSixSlots := shape{class: "Stages", arguments: []string{"6", "6:1000:0"}}
	for _, name := range []string{"equal", "limited-mixed", "limited-noisy", "burstable-noisy", "mixed", "slow-node"} {
		all = append(all, prediction{Scenario: name, budgets: scenarios()[name].budgets, job: ofSixSlots.named(name, endless)})
	}
	for _, s := range shapes() {
		name := "subtasks/" + s.name
		all = append(all, prediction{Scenario: name, budgets: fullCluster(s.hasSlowNode), job: s.named(name, endless)})
	}
	return slices.Concat(slices.DeleteFunc(slices.Clone(all), prediction.hasSlowNode), slices.DeleteFunc(all, func(t prediction) bool { return !t.hasSlowNode() }))
}

// reportResults are saved after each step, and a rerun goes on from them.
type reportResults struct {
	Verdicts    map[string]diagnosis.Verdict `json:"verdicts"`
	Predictions []prediction                 `json:"predictions"`
}

const reportFile = "report.json"

func measureReport(ctx context.Context, dir string) error {
	var results reportResults
	content, err := os.ReadFile(filepath.Join(dir, reportFile))
	if errors.Is(err, fs.ErrNotExist) {
		results.Verdicts, err = reportOnThreeJobs(ctx)
	} else if err == nil {
		fmt.Printf("Going on from %s. Delete it to start afresh.\n", filepath.Join(dir, reportFile))
		err = json.Unmarshal(content, &results)
	}
	if err != nil {
		return err
	}
	missing := slices.DeleteFunc(predictions(), func(t prediction) bool {
		return slices.ContainsFunc(results.Predictions, func(saved prediction) bool { return saved.Scenario == t.Scenario })
	})
	if len(missing) == 0 {
		return nil
	}
	return results.measure(ctx, dir, missing)
}

func (results *reportResults) measure(ctx context.Context, dir string, all []prediction) error {
	if err := lab.UseOnlyTheQuickCompiler(); err != nil {
		return err
	}
	l, err := newLab(all[0].budgets)
	if err != nil {
		return err
	}
	defer l.Close()
	l.UsesProbe = true
	r := &rig{lab: l}
	if err := lab.Step("Starting the lab", func() error { return r.start(ctx, r.warmForPredictions) }); err != nil {
		return err
	}
	config := rivalConfig(flinkSlots)
	config["slotwise.url"], config["slotwise.deadline"] = r.service.URL, "3 s"
	if err := errors.Join(r.flink.UseRESTPort(r.polledPort), r.flink.StartJobManager(ctx, config)); err != nil {
		return err
	}
	for _, t := range all {
		t.Stolen, err = stolenDuring(func() error { return r.try(ctx, &t) })
		if err != nil {
			return fmt.Errorf("%s: %w", t.Scenario, err)
		}
		fmt.Printf("  %-20s %-13s predicted %s, measured %s: %s\n", t.Scenario, t.Verdict, report.Times(t.Predicted), t.measurement(), t.How)
		results.Predictions = append(results.Predictions, t)
		if err := save(dir, reportFile, results); err != nil {
			return err
		}
	}
	return nil
}

func (r *rig) warmForPredictions(ctx context.Context) error {
	if err := r.replaceJobManager(ctx, flinkSlots); err != nil {
		return err
	}
	for _, s := range shapes()[:2] {
		if _, err := r.flink.Run(ctx, s.named("warm-up", s.size)); err != nil {
			return err
		}
	}
	return nil
}

// try has Flink place the job, and then Slotwise. The report sees only the first run, and not the service.
func (r *rig) try(ctx context.Context, t *prediction) error {
	if err := errors.Join(r.arrange(ctx, t.budgets, r.lab.Nodes), r.service.Set(ctx, map[string]any{"mode": "off"})); err != nil {
		return err
	}
	age := ageAtTheReport
	if t.hasSlowNode() {
		age = ageOnASlowNode
	}
	job, err := r.runFor(ctx, t.job, age)
	if err != nil {
		return err
	}
	made, err := r.report(ctx)
	if err != nil {
		return err
	}
	t.Verdict, t.Predicted, t.How = made.Jobs[0].Verdict, rounded(made.Jobs[0].SpeedUp), made.Jobs[0].How
	if !t.isCountable() {
		return r.cancel(ctx, job)
	}
	// After the report, whose polls take CPU from the job.
	t.Before, err = job.RecordsPerSecond(ctx, countingTime)
	if err != nil {
		return err
	}
	if err := errors.Join(r.cancel(ctx, job), r.service.Set(ctx, map[string]any{"mode": "apply"})); err != nil {
		return err
	}
	job, err = r.runFor(ctx, t.job, settlingTime)
	if err != nil {
		return err
	}
	t.After, err = job.RecordsPerSecond(ctx, countingTime)
	t.Measured = rounded(t.After / t.Before)
	return errors.Join(err, r.cancel(ctx, job))
}

// runFor leaves the job running.
func (r *rig) runFor(ctx context.Context, spec lab.JobSpec, age time.Duration) (lab.Job, error) {
	job, err := r.flink.Submit(ctx, spec)
	if err != nil {
		return job, err
	}
	if _, err := job.AwaitRunning(ctx); err != nil {
		return job, err
	}
	return job, lab.Sleep(ctx, age)
}

func (r *rig) report(ctx context.Context) (made report.Report, err error) {
	arguments := slices.Concat([]string{"report", "--json", "--flink", r.flink.URL}, r.kubernetes.Flags())
	output, err := r.lab.Output(ctx, nil, r.lab.Binary(), arguments...)
	if err != nil {
		return made, fmt.Errorf("%w: %s", err, output)
	}
	// The progress bar comes first.
	_, fields, _ := strings.Cut(output, "{")
	err = json.Unmarshal([]byte("{"+fields), &made)
	return made, err
}

// reportOnThreeJobs has no service, no hook and no probe. Each job fills one TaskManager, and one of them is then throttled,
// and another gets a noisy neighbour.
func reportOnThreeJobs(ctx context.Context) (verdicts map[string]diagnosis.Verdict, err error) {
	usual := budget{Cores: 0.5, Request: 0.1}
	names := []string{"healthy", "throttled", "beside a neighbour"}
	budgets := []budget{usual, {Cores: 0.5, Request: 0.1, Limit: 0.1}, {Cores: 0.5, Request: 0.05, NeighbourRequest: 0.4}}
	r := &rig{}
	r.lab, err = newLab(slices.Repeat([]budget{usual}, len(names)))
	if err != nil {
		return nil, err
	}
	defer r.lab.Close()
	var holders []*lab.Node
	err = lab.Step("Starting three jobs", func() error {
		return r.lab.Unthrottled(func() (err error) {
			holders, err = r.startOneJobOnEachNode(ctx, names)
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	if err := r.arrange(ctx, budgets, holders); err != nil {
		return nil, err
	}
	if err := lab.Sleep(ctx, usualResolution); err != nil {
		return nil, err
	}
	made, err := r.report(ctx)
	verdicts = map[string]diagnosis.Verdict{}
	for _, job := range made.Jobs {
		verdicts[job.Name] = job.Verdict
		fmt.Printf("  %-20s %-13s %s; gain %s, %s\n", job.Name, job.Verdict, job.Summary, job.Gain(), job.Reasoning())
	}
	return verdicts, err
}

func (r *rig) startOneJobOnEachNode(ctx context.Context, names []string) (holders []*lab.Node, err error) {
	r.flink, err = r.lab.NewFlink(lab.NewestFlink)
	if err != nil {
		return nil, err
	}
	if err := r.flink.StartJobManager(ctx, lab.Config{"metrics.fetcher.update-interval": "10s"}); err != nil {
		return nil, err
	}
	for _, name := range names {
		job, err := r.flink.Submit(ctx, lab.Patient{Name: name, EventsPerSecond: 100, Work: 2 * time.Millisecond}.Job(lab.SlotsPerNode))
		if err != nil {
			return nil, err
		}
		placed, err := job.AwaitRunning(ctx)
		holder := slices.IndexFunc(r.lab.Nodes, func(node *lab.Node) bool { return placed[node.TaskManagerID()] == lab.SlotsPerNode })
		if holder < 0 {
			return nil, errors.Join(err, fmt.Errorf("the job %s is on %v", name, placed))
		}
		holders = append(holders, r.lab.Nodes[holder])
	}
	r.kubernetes, err = r.lab.StartKubernetes(ctx)
	return holders, err
}
