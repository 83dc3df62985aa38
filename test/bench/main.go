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
	chosen, known := scenarios()[*name]
	if !known {
		fmt.Fprintf(os.Stderr, "bench: SCENARIO must be one of: %s\n", strings.Join(slices.Sorted(maps.Keys(scenarios())), ", "))
		os.Exit(2)
	}
	chosen.scale *= *scale
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	err := benchmark(ctx, *name, chosen, *dir)
	stop()
	if err != nil {
		fmt.Fprintf(os.Stderr, "\nbench: %v\nThe same command goes on from the last finished run.\n", err)
		os.Exit(1)
	}
}

func benchmark(ctx context.Context, name string, chosen scenario, dir string) error {
	s := session{
		rig:     rig{scenario: chosen},
		results: results{Scenario: name, Flink: lab.NewestFlink, Budgets: chosen.budgets, Sizes: map[string]int{}},
		path:    filepath.Join(dir, name+".json"),
	}
	for _, w := range chosen.workloads {
		s.results.Sizes[w.name] = max(1, int(float64(w.typicalSize)*chosen.scale))
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if err := s.results.load(s.path); err != nil {
		return err
	}
	if done := len(s.results.Runs); done > 0 {
		fmt.Printf("%s has %d of %d runs. Delete it to start afresh.\n", s.path, done, chosen.runCount())
	}
	if len(s.results.Runs) < chosen.runCount() {
		if err := s.run(ctx); err != nil {
			return err
		}
	}
	return report(ctx, os.Stdout, chosen, s.results, filepath.Join(dir, name+".svg"))
}
