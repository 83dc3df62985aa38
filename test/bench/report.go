package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"slices"
	"text/tabwriter"

	"slotwise/internal/cli/chart"
)

func report(ctx context.Context, out io.Writer, s scenario, r results, chartPath string) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "\nPLACEMENT")
	for _, w := range s.workloads {
		fmt.Fprintf(table, "\t%s (s)", w.name)
	}
	fmt.Fprintln(table, "\tSPEED-UP\tCPU SPREAD\tOVER SLOTS\tMODELLED")
	for _, placement := range s.placements() {
		fmt.Fprint(table, placement)
		var spreads []float64
		for _, w := range s.workloads {
			seconds := r.seconds(w.name, placement)
			fmt.Fprintf(table, "\t%.2f ± %.2f", mean(seconds), deviation(seconds))
			for _, one := range r.of(w.name, placement) {
				spreads = append(spreads, slices.Max(one.CPUUse)-slices.Min(one.CPUUse))
			}
		}
		modelled, err := modelledSpeedUp(ctx, s, placement)
		if err != nil {
			return err
		}
		overBest := speedUp(s, r, placement, rivals...)
		overEven := speedUp(s, r, placement, "flink-slots")
		fmt.Fprintf(table, "\t%.2f\t%.0f\t%.2f", overBest, 100*mean(spreads), overEven)
		if modelled > 0 {
			fmt.Fprintf(table, "\t%.2f", modelled)
		}
		fmt.Fprintln(table)
	}
	fmt.Fprintf(table, "\nTimes are means ± standard deviations of %d runs. The speed-up is over the best Flink mode of each\n"+
		"workload, as a geometric mean. CPU spread is the busiest node's use less the idlest's, in percentage points.\n"+
		"The last two columns are the speed-up over an even spread, as measured and as the simulator models it.\n"+
		"The chart is %s.\n", rounds, chartPath)
	if err := table.Flush(); err != nil {
		return err
	}
	return chartOf(s, r).Save(chartPath)
}

func speedUp(s scenario, r results, placement string, over ...string) float64 {
	var logs []float64
	for _, w := range s.workloads {
		best := math.Inf(1)
		for _, rival := range over {
			best = min(best, mean(r.seconds(w.name, rival)))
		}
		logs = append(logs, math.Log(best/mean(r.seconds(w.name, placement))))
	}
	return math.Exp(mean(logs))
}

func chartOf(s scenario, r results) chart.Chart {
	c := chart.Chart{Title: fmt.Sprintf("%s: seconds on Flink %s, mean and range of %d runs", r.Scenario, r.Flink, rounds)}
	for _, w := range s.workloads {
		group := chart.Group{Title: w.name}
		for _, placement := range s.placements() {
			seconds := r.seconds(w.name, placement)
			group.Bars = append(group.Bars, chart.Bar{
				Label: placement, Value: mean(seconds), Low: slices.Min(seconds), High: slices.Max(seconds),
				Baseline: isRival(placement) || placement == ideal,
			})
		}
		c.Groups = append(c.Groups, group)
	}
	return c
}

func (r *results) seconds(workload, placement string) (all []float64) {
	for _, one := range r.of(workload, placement) {
		all = append(all, one.Seconds)
	}
	return all
}

func mean(values []float64) (sum float64) {
	for _, value := range values {
		sum += value
	}
	return sum / float64(len(values))
}

func deviation(values []float64) float64 {
	var squares float64
	centre := mean(values)
	for _, value := range values {
		squares += (value - centre) * (value - centre)
	}
	return math.Sqrt(squares / float64(len(values)-1))
}
