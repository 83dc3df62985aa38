package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"text/tabwriter"

	"slotwise/internal/cli/chart"
	"slotwise/slots"
)

const legend = `Times are means ± standard deviations. A speed-up is over the best Flink mode of each workload, as a geometric mean,
with its 95% interval. CPU-S is what the TaskManagers used in a run, and SERVING MS is the part of it that went into
answering the JobManager. HOOK MS is how long the JobManager waited in a run.
GAUGE is the microseconds that a fixed loop took meanwhile, so it shows how slow the machine was.
The last two columns are the speed-up over an even spread, as measured and as the simulator models it.`

func (s *measuredScenario) report(ctx context.Context, out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\n%s\nPLACEMENT\tROUNDS", s.Scenario)
	for _, w := range workloads {
		fmt.Fprintf(table, "\t%s (s)", w.name)
	}
	fmt.Fprintln(table, "\tSPEED-UP\tCPU-S\tSERVING MS\tHOOK MS\tGAUGE\tOVER SLOTS\tMODELLED")
	for _, placement := range s.measuredPlacements() {
		if err := s.reportRow(ctx, table, placement); err != nil {
			return err
		}
	}
	fmt.Fprintln(table, "\nCOMPARISON\tBY THE CLOCK\tFOR EACH CPU-SECOND")
	compare := func(title, placement string, others ...string) {
		fmt.Fprintf(table, "%s\t%v\t%v\n", title, s.speedUp(placement, others...), s.perCPUSecond().speedUp(placement, others...))
	}
	compare("default over the best of Flink", byDefault, rivals...)
	compare("default over headroom", byDefault, slots.Headroom)
	if s.hasSlowNode() {
		s.reportSpeeds(table)
	}
	fmt.Fprintf(table, "\n%s\nThe chart is %s.\n", legend, s.chartPath())
	if err := table.Flush(); err != nil {
		return err
	}
	return s.chart().Save(s.chartPath())
}

func (s *measuredScenario) measuredPlacements() []string {
	return slices.DeleteFunc(slices.Clone(placements), func(placement string) bool { return len(s.of(workloads[0].name, placement)) == 0 })
}

func (s *measuredScenario) reportRow(ctx context.Context, table io.Writer, placement string) error {
	fmt.Fprintf(table, "%s\t%d", placement, len(s.of(workloads[0].name, placement)))
	var cpuSeconds, servingMillis, hookMillis, gaugeMicros []float64
	for _, w := range workloads {
		fmt.Fprintf(table, "\t%s", meanAndDeviation(s.seconds(w.name, placement)))
		for _, one := range s.of(w.name, placement) {
			cpuSeconds = append(cpuSeconds, sum(one.TaskManagerCPUSeconds))
			if one.ServingCPUSeconds > 0 {
				servingMillis = append(servingMillis, 1000*one.ServingCPUSeconds)
			}
			hookMillis = append(hookMillis, one.hookMillis())
			gaugeMicros = append(gaugeMicros, one.GaugeMicros...)
		}
	}
	fmt.Fprintf(table, "\t%v\t%.2f", s.speedUp(placement, rivals...), mean(cpuSeconds))
	fmt.Fprintf(table, "\t%.0f\t%.0f\t%.0f", mean(servingMillis), mean(hookMillis), mean(gaugeMicros))
	fmt.Fprintf(table, "\t%.2f\t", s.speedUp(placement, flinkSlots).value)
	modelled, err := modelledSpeedUp(ctx, s.scenario, placement)
	if modelled > 0 {
		fmt.Fprintf(table, "%.2f", modelled)
	}
	fmt.Fprintln(table)
	return err
}

func (s *measuredScenario) chart() chart.Chart {
	c := chart.Chart{Title: s.chartTitle()}
	for _, w := range workloads {
		group := chart.Group{Title: w.name}
		for _, placement := range s.measuredPlacements() {
			seconds := s.seconds(w.name, placement)
			group.Bars = append(group.Bars, chart.Bar{
				Label: placement, Value: mean(seconds), Low: slices.Min(seconds), High: slices.Max(seconds), Baseline: isFlinks(placement),
			})
		}
		c.Groups = append(c.Groups, group)
	}
	return c
}
