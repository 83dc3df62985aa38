package scoring

// Load is how unfit a node is for more work.
type Load struct {
	// Static places the node's benchmark time between the fastest, 0, and the slowest, 1.
	Static float64
	// CPU and Memory are the shares in use, and RunQueue is the load average for each core.
	CPU, Memory, RunQueue float64
}

// L is 0.4·static + 0.6·dynamic, where dynamic is the mean of the other three. Lower is better.
func (l Load) L() float64 { return 0.4*l.Static + 0.6*(l.CPU+l.Memory+l.RunQueue)/3 }
