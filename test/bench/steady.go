package main

import (
	"os"
	"time"
)

// useSteadyWork replaces the workloads with one whose work is counted in CPU time. A virtual core's speed
// changes with its host's other guests by far more than the 3% that some targets allow, and this job does not
// feel that. It is for close comparisons, so it leaves out the modes that pack.
func useSteadyWork() error {
	workloads = []workload{{"steady", "Steady", nil, 1000}}
	rivals = []string{flinkSlots}
	packingJobManagers = nil
	warmUpTime = time.Minute
	// The job gains nothing from the optimising compiler, whose bursts of work would be the largest noise left.
	return os.Setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1")
}
