// Bench times real Flink jobs under Flink's own placements and under Slotwise's, on nodes made of cgroups.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"slotwise/test/kubelab"
	"slotwise/test/lab"
)

const defaultRounds = 3

type options struct {
	dir    string
	scale  float64
	rounds int
	trace  string
}

func main() {
	var o options
	list := flag.String("scenario", "", "the scenarios to run, with commas between them")
	flag.StringVar(&o.dir, "out", "build/bench", "the directory of the results")
	flag.Float64Var(&o.scale, "scale", 1, "a factor for the size of the workloads, for a faster or slower machine")
	flag.IntVar(&o.rounds, "rounds", defaultRounds, "how many rounds the results should have in the end")
	flag.StringVar(&o.trace, "trace", "", "the CSV file of input rates that the scenario day plays")
	demand := flag.Float64("burn", 0, "only burn this many cores, as one of the processes of the scenario pace")
	flag.Parse()
	if *demand > 0 {
		burn(*demand)
	}
	names := strings.Split(*list, ",")
	if err := o.check(names); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	// A closed pipe must not end the program before it has removed its cgroups.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	stolen, err := stolenDuring(func() error { return o.run(ctx, names) })
	stop()
	if err == nil {
		fmt.Printf("\nThe hypervisor withheld %.0f%% of the CPU time that this machine wanted meanwhile.\n", 100*stolen)
		return
	}
	fmt.Fprintln(os.Stderr, "\nbench:", err)
	if !errors.Is(err, lab.ErrNoCgroups) && !errors.Is(err, kubelab.ErrUnsupported) {
		fmt.Fprintln(os.Stderr, "The same command goes on from the last finished run.")
	}
	os.Exit(1)
}

func (o options) check(names []string) error {
	others := []string{"churn", "day", "diagnosis", "diagnosis-nodes", "drain", "evictions", "flood", "kafka", "outages", "pace", "pages", "scale", "skew", "subtasks"}
	known := slices.Concat(slices.Sorted(maps.Keys(scenarios())), slices.Sorted(maps.Keys(experiments())), slices.Sorted(maps.Keys(lendingScenarios())), others)
	for i, name := range names {
		if !slices.Contains(known, name) {
			return fmt.Errorf("SCENARIO has %q, but each must be one of: %s", name, strings.Join(known, ", "))
		}
		if slices.Contains(names[:i], name) {
			return fmt.Errorf("SCENARIO has %q twice", name)
		}
	}
	if o.rounds < 1 || o.scale <= 0 {
		return errors.New("ROUNDS and SCALE must be above 0")
	}
	return nil
}

// run takes the placement scenarios first. Those with the same number of nodes share a lab.
func (o options) run(ctx context.Context, names []string) error {
	byNodeCount := map[int][]string{}
	var withLoans, others []string
	for _, name := range names {
		if count := len(scenarios()[name].budgets); count > 0 && !scenarios()[name].hasSlowNode() {
			byNodeCount[count] = append(byNodeCount[count], name)
		} else if lendingScenarios()[name] != nil {
			withLoans = append(withLoans, name)
		} else {
			others = append(others, name)
		}
	}
	for _, count := range slices.Sorted(maps.Keys(byNodeCount)) {
		if err := o.runScenarios(ctx, byNodeCount[count]); err != nil {
			return err
		}
	}
	if err := measureLending(ctx, o, withLoans); err != nil {
		return err
	}
	for _, name := range others {
		if err := o.runOther(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

func (o options) runScenarios(ctx context.Context, names []string) error {
	var all []*measuredScenario
	for _, name := range names {
		s := scenarios()[name]
		sizes := map[string]int{}
		for _, w := range workloads {
			sizes[w.name] = w.size(jobCPUSeconds * s.jobCores * o.scale)
		}
		r, err := openResults(o.dir, name, s.budgets, sizes)
		if err != nil {
			return err
		}
		all = append(all, &measuredScenario{s, r})
	}
	if turns := plan(all, o.rounds); len(turns) > 0 {
		if err := takeTurns(ctx, turns); err != nil {
			return err
		}
	}
	for _, s := range all {
		if err := s.report(ctx, os.Stdout); err != nil {
			return err
		}
	}
	return nil
}

func (o options) runOther(ctx context.Context, name string) error {
	switch name {
	case "churn":
		return measureChurn(ctx, o)
	case "day":
		return measureDay(ctx, o)
	case "diagnosis":
		return measureDiagnosis(ctx, o.dir)
	case "diagnosis-nodes":
		return measureNodeCauses(ctx, o.dir)
	case "drain":
		return measureDrain(ctx, o)
	case "evictions":
		return measureEvictions(ctx, o.dir)
	case "flood":
		return measureFlood(ctx, o.dir)
	case "kafka":
		return measureKafka(ctx, o)
	case "slow-node":
		// What the service learns of its nodes must reach no other scenario.
		return o.runScenarios(ctx, []string{name})
	case "outages":
		return measureOutages(ctx, o.dir)
	case "pace":
		return measurePace(ctx, o.dir)
	case "pages":
		return measurePages(ctx, o.dir)
	case "scale":
		return measureScale(ctx, o.dir)
	case "skew":
		return measureSkew(ctx, o.dir)
	case "subtasks":
		return measureSubtasks(ctx, o)
	}
	e := experiments()[name]
	sizes := map[string]int{}
	for workload, size := range e.sizes {
		sizes[workload] = int(float64(size) * o.scale)
	}
	r, err := openResults(o.dir, name, e.budgets, sizes)
	if err != nil {
		return err
	}
	if len(r.Runs) < o.rounds*len(e.placements)*len(e.sizes) {
		if err := e.run(ctx, &r, o.rounds); err != nil {
			return err
		}
	}
	return e.report(r)
}
