package main

import (
	"time"

	"slotwise/test/lab"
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
	return lab.UseOnlyTheQuickCompiler()
}
