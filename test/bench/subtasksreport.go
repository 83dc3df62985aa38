package main

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"slices"
	"text/tabwriter"
)

func reportSubtasks(r results) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nWORKLOAD\tNONE\tSLOTS\tTASKS\tFIRST RUN\tDEFAULT\tFIRST RUN'S SPEED-UP\tSPEED-UP\tTARGET\tIDEAL")
	for _, s := range shapes() {
		fmt.Fprintf(table, "%s\t", s.name)
		for _, placement := range slices.Concat(rivals, []string{firstRun, byDefault}) {
			fmt.Fprintf(table, "%s\t", meanAndDeviation(r.seconds(s.name, placement)))
		}
		best := slices.MinFunc(rivals, func(a, b string) int { return cmp.Compare(mean(r.seconds(s.name, a)), mean(r.seconds(s.name, b))) })
		rival := r.seconds(s.name, best)
		fmt.Fprintf(table, "%v\t%v\t%.1f\t%.2f\n", ratioOfMeans(rival, r.seconds(s.name, firstRun)),
			ratioOfMeans(rival, r.seconds(s.name, byDefault)), s.target, mean(rival)/s.idealSeconds(r.of(s.name, best)))
	}
	return table.Flush()
}

// idealSeconds is how long the CPU time of some runs would take, if each TaskManager were busy from first to last.
func (s shape) idealSeconds(runs []run) float64 {
	var cores float64
	for _, b := range fullCluster(s.hasSlowNode) {
		cores += b.Limit * (1 - b.Stolen)
	}
	var cpuSeconds []float64
	for _, one := range runs {
		cpuSeconds = append(cpuSeconds, sum(one.TaskManagerCPUSeconds))
	}
	return mean(cpuSeconds) / cores
}

// ratioOfMeans takes two samples that are not paired.
func ratioOfMeans(above, below []float64) ratio {
	relativeError := func(values []float64) float64 {
		return deviation(values) / mean(values) / math.Sqrt(float64(len(values)))
	}
	margin := studentsT(min(len(above), len(below))-1) * math.Hypot(relativeError(above), relativeError(below))
	value := mean(above) / mean(below)
	return ratio{value, value * math.Exp(-margin), value * math.Exp(margin)}
}
