// Bench times real Flink jobs under Flink's own placements and under Slotwise's policies.
package main

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"slotwise/test/lab"
)

func main() {
	name := flag.String("scenario", "", "the scenario to run")
	dir := flag.String("out", "build/bench", "the directory of the results")
	scale := flag.Float64("scale", 1, "a factor for the size of the workloads, for a faster or slower machine")
	flag.Parse()
	chosen, isScenario := scenarios()[*name]
	chosenExperiment, isExperiment := experiments()[*name]
	if !isScenario && !isExperiment && *name != "scale" {
		names := slices.AppendSeq(slices.Sorted(maps.Keys(scenarios())), slices.Values(slices.Sorted(maps.Keys(experiments()))))
		fmt.Fprintf(os.Stderr, "bench: SCENARIO must be one of: %s, scale\n", strings.Join(names, ", "))
		os.Exit(2)
	}
	chosen.scale *= *scale
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	var err error
	switch {
	case isScenario:
		err = runScenario(ctx, *name, chosen, *dir)
	case isExperiment:
		err = runExperiment(ctx, *name, chosenExperiment, *scale, *dir)
	default:
		err = measureScale(ctx, *dir)
	}
	stop()
	if err != nil {
		fmt.Fprintf(os.Stderr, "\nbench: %v\nThe same command goes on from the last finished run.\n", err)
		os.Exit(1)
	}
}

func runScenario(ctx context.Context, name string, chosen scenario, dir string) error {
	s := session{
		rig:     rig{scenario: chosen},
		results: results{Scenario: name, Flink: lab.NewestFlink, Budgets: chosen.budgets, Sizes: map[string]int{}},
		path:    filepath.Join(dir, name+".json"),
	}
	for _, w := range chosen.workloads {
		s.results.Sizes[w.name] = max(1, int(float64(w.typicalSize)*chosen.scale))
	}
	if err := s.results.resume(s.path, chosen.runCount()); err != nil {
		return err
	}
	if len(s.results.Runs) < chosen.runCount() {
		if err := s.run(ctx); err != nil {
			return err
		}
	}
	return report(ctx, os.Stdout, chosen, s.results, filepath.Join(dir, name+".svg"))
}

func runExperiment(ctx context.Context, name string, e experiment, scale float64, dir string) error {
	r := results{Scenario: name, Flink: lab.NewestFlink, Budgets: e.budgets, Sizes: map[string]int{}}
	path := filepath.Join(dir, name+".json")
	for workload, size := range e.sizes {
		r.Sizes[workload] = int(float64(size) * scale)
	}
	if err := r.resume(path, e.runCount()); err != nil {
		return err
	}
	if len(r.Runs) < e.runCount() {
		if err := e.run(ctx, &r, path); err != nil {
			return err
		}
	}
	return e.report(r, filepath.Join(dir, name+".svg"))
}
