package main

import (
	"context"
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
	sizes  map[string]int
	rounds int
	start  func(context.Context, *lab.Lab, *results) (trial, error)
}

type trial func(ctx context.Context, workload, placement string, hot *lab.Node) (run, error)

func experiments() map[string]experiment {
	noisy := scenarios()["noisy"].budgets
	return map[string]experiment{
		"hotspot": {noisy, []string{"flink-slots", "fsace"}, map[string]int{"tally": 0}, 3, startHotspot},
		"native": {
			noisy, []string{"kube-default", "fsace", "headroom"},
			map[string]int{"wordcount": wordCount.typicalSize / 4}, 3, startNative,
		},
		"straggler": {
			[]budget{{0.5, 0.9}, {0.5, 0}, {0.5, 0}}, []string{"flink-slots", "flink-speculation", "flink-speculation-50", "ir-late"},
			map[string]int{"grep": 12_000, "sort": 2_000_000}, 3, startStraggler,
		},
		"saturated": {
			[]budget{{0.5, 0.97}, {0.5, 0}, {0.5, 0}}, []string{"flink-slots", "demote", "withhold"},
			map[string]int{"sort": sort.typicalSize / 10, crowdedSort: sort.typicalSize / 10}, 3, startSaturated,
		},
	}
}

func (e experiment) run(ctx context.Context, r *results, path string) error {
	var nodes []lab.NodeSpec
	for i, b := range e.budgets {
		nodes = append(nodes, lab.NodeSpec{Name: fmt.Sprint("n", i), Cores: b.Cores, Memory: 16 << 30})
	}
	l, err := lab.New(nodes...)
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
	for round := range e.rounds {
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
					len(r.Runs), e.runCount(), workload, placement, measured.Slots, measured.Seconds, measured.Figures)
				if err := r.save(path); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (e experiment) runCount() int { return e.rounds * len(e.placements) * len(e.sizes) }

func (e experiment) report(r results, chartPath string) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nWORKLOAD\tPLACEMENT\tSECONDS\tOTHER MEANS")
	bars := chart.Chart{Title: fmt.Sprintf("%s: seconds on Flink %s, mean and range of %d runs", r.Scenario, r.Flink, e.rounds)}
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
			fmt.Fprintf(table, "%s\t%s\t%.1f ± %.1f\t", workload, placement, mean(seconds), deviation(seconds))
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
	return bars.Save(chartPath)
}

// hotFirst counts slots by node, with the node that has the neighbour first.
func hotFirst(l *lab.Lab, hot *lab.Node, slotsOn func(*lab.Node) int) []int {
	var counts []int
	for _, node := range rotated(l.Nodes, slices.Index(l.Nodes, hot)) {
		counts = append(counts, slotsOn(node))
	}
	return counts
}
