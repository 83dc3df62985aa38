package diagnosis

import "fmt"

// because completes a diagnosis. The finding is a sentence whose subject is the subtask.
func (a accused) because(verdict Verdict, finding string, cure remedy) Diagnosis {
	diagnosis := Diagnosis{Verdict: verdict, Remedy: cure.text, Set: cure.set, Evidence: &a.Evidence, Inferred: a.Thread == nil}
	diagnosis.Summary = fmt.Sprintf("subtask %d of %q %s", a.Index, a.Vertex, finding)
	if diagnosis.Inferred {
		diagnosis.Summary += " (inferred without the probe)"
	}
	return diagnosis
}

func (a accused) shortOfMemory() Diagnosis {
	return a.because(ShortOfMemory,
		fmt.Sprintf("is in a TaskManager that spends %.0f%% of its time collecting garbage", 100*a.host.collecting),
		advise("Give it more heap: raise taskmanager.memory.process.size, which is spec.taskManager.resource.memory in a FlinkDeployment. "+
			"If the heap fills again, look for a leak."))
}

func (a accused) skew() Diagnosis {
	var all float64
	for _, s := range a.vertex.Subtasks {
		all += s.RecordsPerSecond
	}
	share, even := a.RecordsPerSecond/all, 1/float64(len(a.vertex.Subtasks))
	finding := fmt.Sprintf("gets %.0f%% of its vertex's records, where an even share is %.0f%%", 100*share, 100*even)
	return a.because(Skew, finding, a.spread(a.Busy*even/share))
}

func (a accused) costlyKeys() Diagnosis {
	return a.because(Skew,
		fmt.Sprintf("takes %.1f times as long for a record as its siblings, though the rest of its node is not slow", 1/a.speed),
		advise("Find its costly keys. At its siblings' cost it would be busy %.0f%% of the time.", 100*a.Busy*a.speed))
}

func (a accused) lacksAReading() Diagnosis {
	return a.because(Unknown,
		fmt.Sprintf("takes %.1f times as long for a record as its siblings, and its node %s has no valid reading to tell why", 1/a.speed, a.Node),
		askTheDoctor)
}

func (a accused) slowNode() Diagnosis {
	load := "which has no valid reading"
	if a.NodeCPU > 0 {
		load = fmt.Sprintf("whose CPU is at only %.0f%%", 100*a.NodeCPU)
	}
	return a.because(SlowNode, fmt.Sprintf("takes %.1f times as long for a record on node %s, %s", 1/a.speed, a.Node, load), moveAway(1/a.speed))
}

func (a accused) unexplainedWait() Diagnosis {
	if a.NodeCPU == 0 {
		return a.because(Unknown,
			fmt.Sprintf("waits for a core %.0f%% of the time, and its node has no valid reading to tell why", 100*a.Thread.Waiting),
			askTheDoctor)
	}
	return a.because(SlowNode,
		fmt.Sprintf("waits for a core %.0f%% of the time, though neither a limit nor its node's reading accounts for that", 100*a.Thread.Waiting),
		moveAway(a.Slowdown))
}

func (a accused) hotNode() Diagnosis {
	return a.because(HotNode,
		fmt.Sprintf("takes %.1f times as long for a record on node %s, whose CPU is at %.0f%%", a.Slowdown, a.Node, 100*a.NodeCPU),
		moveAway(a.Slowdown))
}

func (a accused) throttled() Diagnosis {
	finding := fmt.Sprintf("is in a TaskManager that uses %.2f cores of its limit of %.2f", a.host.usage(), a.CPULimit)
	switch {
	case a.host.hasOtherProcesses():
		finding = fmt.Sprintf("is in a container that is at its limit of %.2f cores, of which the JVM uses %.2f", a.CPULimit, a.host.usage())
	case a.waitsForCPU():
		finding = fmt.Sprintf("waits for a core %.0f%% of the time, and %s", 100*a.Thread.Waiting, finding)
	}
	return a.because(Throttled, finding, a.raiseLimit())
}

func (a accused) throttledSidecar() Diagnosis {
	return a.because(Waiting,
		fmt.Sprintf("shares its pod with the container %s, which is at its own limit of %.2f cores", a.host.FullSidecar, a.host.SidecarLimit),
		advise("If the job's traffic passes through %s, raise that container's CPU limit in the pod template.", a.host.FullSidecar))
}

func (a accused) slowOperator() Diagnosis {
	finding := fmt.Sprintf("is busy %.0f%% of the time, and neither its data nor its node accounts for that", 100*a.Busy)
	if a.Thread != nil {
		finding = fmt.Sprintf("computes %.0f%% of the time, and neither its data nor its node accounts for that", 100*a.Thread.OnCPU)
	}
	return a.because(SlowOperator, finding, a.raiseParallelism(a.job.need()*a.Busy))
}

func (a accused) waiting() Diagnosis {
	blocked := a.Busy - a.host.coresOf(a.Subtask)
	if a.Thread != nil {
		blocked = a.Busy - a.Thread.Runnable()
	}
	text := "More CPU would not help. Look at what it calls outside Flink"
	if a.RecordsPerSecond > 0 {
		text += fmt.Sprintf(", which takes %.3g ms for each record", 1000*blocked/a.RecordsPerSecond)
	}
	return a.because(Waiting, fmt.Sprintf("is blocked %.0f%% of the time, and needs no core meanwhile", 100*blocked), remedy{text: text + "."})
}

func (a accused) nothingIsBusy() Diagnosis {
	busiest := fmt.Sprintf("no subtask is known to be busy for more than %.0f%% of the time", 100*a.Busy)
	if a.job.growth() == 0 && !a.job.isBehind() {
		return Diagnosis{
			Verdict: Waiting, Evidence: &a.Evidence,
			Summary: fmt.Sprintf("a subtask is back-pressured %.0f%% of the time, though %s", 100*a.MostBackPressured, busiest),
			Remedy:  "More CPU would not help. Look at the network, at asynchronous calls and at the alignment of checkpoints.",
		}
	}
	diagnosis := Diagnosis{Verdict: FallingBehind, Evidence: &a.Evidence, Remedy: "Look at the source's own limits, such as its partitions and quotas."}
	diagnosis.Summary = fmt.Sprintf("the job stays %s behind, though %s", a.job.lagInWords(), busiest)
	if growth := a.job.growth(); growth > 0 {
		diagnosis.Summary = fmt.Sprintf("the backlog grows by %.0f records a second, though %s", growth, busiest)
		diagnosis.Remedy += fmt.Sprintf(" It reads %.0f records a second, and needs %.0f.", a.job.read(), a.job.read()+growth)
	}
	return diagnosis
}
