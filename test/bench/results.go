package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"

	"slotwise/test/lab"
)

// results is the file that a scenario writes after each run, and resumes from.
type results struct {
	Scenario string   `json:"scenario"`
	Flink    string   `json:"flink"`
	Budgets  []budget `json:"budgets"`
	// Sizes are by workload: lines, events or records. A resumed scenario keeps them.
	Sizes map[string]int `json:"sizes"`
	Runs  []run          `json:"runs"`
	// Speeds are what services learned of the nodes, in a scenario with a slow one.
	Speeds []learnedSpeeds `json:"speeds,omitempty"`
	// Lab keeps results from another kind of node out of these.
	Lab string `json:"lab"`

	dir string
}

type run struct {
	Workload   string    `json:"workload"`
	Placement  string    `json:"placement"`
	Seconds    float64   `json:"seconds"`
	Round      int       `json:"round"`
	JobSeconds []float64 `json:"jobSeconds"`
	// Slots, and CPUUse as a share of the budget, are in the order of the budgets.
	Slots  []int     `json:"slots"`
	CPUUse []float64 `json:"cpuUse"`
	// GaugeMicros and TaskManagerCPUSeconds are in that order too.
	GaugeMicros           []float64  `json:"gaugeMicros,omitempty"`
	TaskManagerCPUSeconds []float64  `json:"taskManagerCpuSeconds,omitempty"`
	Hook                  []hookCall `json:"hook,omitempty"`
	// ServingCPUSeconds is the part of the TaskManagers' time that went into answering the JobManager.
	ServingCPUSeconds float64 `json:"servingCpuSeconds,omitempty"`
	// Figures are what else an experiment measures.
	Figures map[string]float64 `json:"figures,omitempty"`
}

// hookCall is one request of the hook during a run.
type hookCall struct {
	Policy  string `json:"policy"`
	Applied bool   `json:"applied"`
	Millis  int    `json:"elapsedMillis"`
}

func (c hookCall) String() string {
	if !c.Applied {
		return fmt.Sprintf("%s NOT APPLIED after %d ms", c.Policy, c.Millis)
	}
	return fmt.Sprintf("%s in %d ms", c.Policy, c.Millis)
}

func (r run) hookMillis() (total float64) {
	for _, call := range r.Hook {
		total += float64(call.Millis)
	}
	return total
}

// openResults goes on from the scenario's file, if there is one.
func openResults(dir, name string, budgets []budget, sizes map[string]int) (results, error) {
	fresh := results{Scenario: name, Flink: lab.NewestFlink, Budgets: budgets, Sizes: sizes, Lab: "cgroups", dir: dir}
	content, err := os.ReadFile(fresh.path())
	if errors.Is(err, fs.ErrNotExist) {
		return fresh, os.MkdirAll(dir, 0o755)
	}
	saved := results{dir: dir}
	if err == nil {
		err = json.Unmarshal(content, &saved)
	}
	if err != nil {
		return saved, fmt.Errorf("resuming from %s: %w", fresh.path(), err)
	}
	if saved.Lab != fresh.Lab || saved.Flink != fresh.Flink || !slices.Equal(saved.Budgets, budgets) {
		return saved, fmt.Errorf("%s was measured on other nodes or another Flink: delete it", fresh.path())
	}
	fmt.Printf("%s has %d runs. Delete it to start afresh.\n", saved.path(), len(saved.Runs))
	return saved, nil
}

func (r *results) path() string { return filepath.Join(r.dir, r.Scenario+".json") }

func (r *results) chartPath() string { return filepath.Join(r.dir, r.Scenario+".svg") }

func (r *results) chartTitle() string {
	return fmt.Sprintf("%s: seconds on Flink %s, as the mean and the range", r.Scenario, r.Flink)
}

// save renames, so that an interruption leaves the last whole file.
func (r *results) save() error {
	content, err := json.MarshalIndent(r, "", " ")
	if err != nil {
		return err
	}
	if err := os.WriteFile(r.path()+".new", content, 0o644); err != nil {
		return err
	}
	return os.Rename(r.path()+".new", r.path())
}

// save writes the result of a scenario that is not resumed.
func save(dir, name string, result any) error {
	content, err := json.MarshalIndent(result, "", "  ")
	return errors.Join(err, os.MkdirAll(dir, 0o755), os.WriteFile(filepath.Join(dir, name), content, 0o644))
}

func printAndSave(dir, name string, result any) error {
	content, err := json.MarshalIndent(result, "", "  ")
	fmt.Println(string(content))
	return errors.Join(err, save(dir, name, result))
}

func (r *results) of(workload, placement string) []run {
	return slices.DeleteFunc(slices.Clone(r.Runs), func(one run) bool { return one.Workload != workload || one.Placement != placement })
}

func (r *results) has(round int, workload, placement string) bool {
	return slices.ContainsFunc(r.of(workload, placement), func(one run) bool { return one.Round == round })
}

func (r *results) seconds(workload, placement string) (all []float64) {
	for _, one := range r.of(workload, placement) {
		all = append(all, one.Seconds)
	}
	return all
}

func rounded(value float64) float64 { return math.Round(value*1000) / 1000 }
