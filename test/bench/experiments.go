package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"text/tabwriter"

	"slotwise/internal/cli/chart"
	"slotwise/test/lab"
)

// experiment is a scenario with its own setup and measurement. In each round another node has the neighbour.
type experiment struct {
	budgets []budget
	// placements start with the rival.
	placements []string
	// sizes are by workload. If one is 0, start measures what it should be.
	sizes map[string]int
	start func(context.Context, *lab.Lab, *results) (trial, error)
}

type trial func(ctx context.Context, workload, placement string, hot *lab.Node) (run, error)

func experiments() map[string]experiment {
	withNeighbour := func(share float64) []budget {
		return []budget{unlimited(0.5, share), unlimited(0.5, 0), unlimited(0.5, 0)}
	}
	return map[string]experiment{
		"hotspot": {withNeighbour(0.8), []string{flinkSlots, byDefault}, map[string]int{"tally": 0}, startHotspot},
		"straggler": {
			withNeighbour(0.9), []string{flinkSlots, "flink-speculation", "flink-speculation-50", "ir-late"},
			map[string]int{"grep": 12_000, "sort": 2_000_000}, startStraggler,
		},
		"saturated": {
			withNeighbour(0.97), []string{flinkSlots, byDefault, "withhold"},
			map[string]int{"sort": 260_000, crowdedSort: 260_000}, startSaturated,
		},
	}
}

// startTaskManagers starts them on all nodes, with the request and the limit of the first budget.
func startTaskManagers(l *lab.Lab, r *results) (*lab.Flink, error) {
	flink, err := l.NewFlink(lab.NewestFlink)
	for _, node := range l.Nodes {
		err = errors.Join(err, node.SetTaskManagerCPU(r.Budgets[0].taskManager()))
	}
	return flink, err
}

func (e experiment) run(ctx context.Context, r *results, rounds int) error {
	l, err := newLab(e.budgets)
	if err != nil {
		return err
	}
	defer l.Close()
	var take trial
	err = lab.Step("Starting the lab", func() (err error) {
		take, err = e.start(ctx, l, r)
		return err
	})
	if err != nil {
		return err
	}
	for round := range rounds {
		for _, placement := range rotated(e.placements, round) {
			for _, workload := range slices.Sorted(maps.Keys(e.sizes)) {
				if r.has(round, workload, placement) {
					continue
				}
				measured, err := take(ctx, workload, placement, l.Nodes[round%len(l.Nodes)])
				if err != nil {
					return fmt.Errorf("%s under %s: %w", workload, placement, err)
				}
				measured.Workload, measured.Placement, measured.Round = workload, placement, round
				r.Runs = append(r.Runs, measured)
				fmt.Printf("%3d of %d  %-9s  %-17s  slots %v  %5.1f s  %v\n",
					len(r.Runs), rounds*len(e.placements)*len(e.sizes), workload, placement, measured.Slots, measured.Seconds, measured.Figures)
				if err := r.save(); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (e experiment) report(r results) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nWORKLOAD\tPLACEMENT\tSECONDS\tOTHER MEANS")
	bars := chart.Chart{Title: r.chartTitle()}
	for _, workload := range slices.Sorted(maps.Keys(e.sizes)) {
		group := chart.Group{Title: workload}
		for i, placement := range e.placements {
			seconds := r.seconds(workload, placement)
			figures := map[string][]float64{}
			for _, one := range r.of(workload, placement) {
				for name, value := range one.Figures {
					figures[name] = append(figures[name], value)
				}
			}
			fmt.Fprintf(table, "%s\t%s\t%s\t", workload, placement, meanAndDeviation(seconds))
			for _, name := range slices.Sorted(maps.Keys(figures)) {
				fmt.Fprintf(table, "%s %.2f  ", name, mean(figures[name]))
			}
			fmt.Fprintln(table)
			group.Bars = append(group.Bars, chart.Bar{
				Label: placement, Value: mean(seconds), Low: slices.Min(seconds), High: slices.Max(seconds), Baseline: i == 0,
			})
		}
		bars.Groups = append(bars.Groups, group)
	}
	if err := table.Flush(); err != nil {
		return err
	}
	return bars.Save(r.chartPath())
}

// hotFirst counts slots by node, with the node that has the neighbour first.
func hotFirst(l *lab.Lab, hot *lab.Node, slotsOn func(*lab.Node) int) []int {
	var counts []int
	for _, node := range rotated(l.Nodes, slices.Index(l.Nodes, hot)) {
		counts = append(counts, slotsOn(node))
	}
	return counts
}
