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
)

// results is the file that a scenario writes after each run, and resumes from.
type results struct {
	Scenario string   `json:"scenario"`
	Flink    string   `json:"flink"`
	Budgets  []budget `json:"budgets"`
	// Sizes are by workload: lines, records or data sets. A resumed scenario keeps them.
	Sizes map[string]int `json:"sizes"`
	Runs  []run          `json:"runs"`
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
	// Figures are what else an experiment measures.
	Figures map[string]float64 `json:"figures,omitempty"`
}

func (r *results) resume(path string, runCount int) error {
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), r.load(path)); err != nil {
		return err
	}
	if done := len(r.Runs); done > 0 {
		fmt.Printf("%s has %d of %d runs. Delete it to start afresh.\n", path, done, runCount)
	}
	return nil
}

func (r *results) load(path string) error {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		err = json.Unmarshal(content, r)
	}
	if err != nil {
		return fmt.Errorf("resuming from %s: %w", path, err)
	}
	return nil
}

// save renames, so that an interruption leaves the last whole file.
func (r *results) save(path string) error {
	content, err := json.MarshalIndent(r, "", " ")
	if err != nil {
		return err
	}
	if err := os.WriteFile(path+".new", content, 0o644); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

func (r *results) of(workload, placement string) []run {
	return slices.DeleteFunc(slices.Clone(r.Runs), func(one run) bool { return one.Workload != workload || one.Placement != placement })
}

func (r *results) has(round int, workload, placement string) bool {
	return slices.ContainsFunc(r.of(workload, placement), func(one run) bool { return one.Round == round })
}

func rounded(value float64) float64 { return math.Round(value*1000) / 1000 }
