package main

import (
	"os"
	"time"
)

var steady = workload{"steady", "Steady", nil, 1000}

// useSteadyWork replaces the workloads with one whose work is counted in CPU time. A virtual core's speed
// changes with its host's other guests by far more than the 3% that some targets allow, and this job does not
// feel that. It is for close comparisons, so it leaves out the modes that pack.
func useSteadyWork() error {
	workloads = []workload{steady}
	rivals = []string{flinkSlots}
	packingJobManagers = nil
	warmUpTime = time.Minute
	return useOnlyTheQuickCompiler()
}

// useOnlyTheQuickCompiler is for the steady job, which gains nothing from the optimising one, whose bursts of
// work would be the largest noise left.
func useOnlyTheQuickCompiler() error {
	return os.Setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1")
}
