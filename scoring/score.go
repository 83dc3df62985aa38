package scoring

// Score is a node's standing among a set of nodes. Each field sums to 1 over the set.
type Score struct {
	C float64 `json:"cpuShare" doc:"C: the node's share of the free CPU"`
	M float64 `json:"memoryShare" doc:"M: the node's share of the free memory"`
	P float64 `json:"score" doc:"P = δC + (1−δ)M"`
}

// Scores takes the free resources of m nodes and returns their scores in the same order.
//
//	P = δC + (1−δ)M
//
// C and M are shares of the total, or 1/m where the total is 0. Percentages would rank an idle
// small node above a half-idle large one, and raw units would make δ meaningless.
func Scores(free []Resources, delta float64) []Score {
	var totalCPU, totalMemory float64
	for _, node := range free {
		totalCPU += float64(node.CPU)
		totalMemory += float64(node.Memory)
	}
	share := func(part, total float64) float64 {
		if total == 0 {
			return 1 / float64(len(free))
		}
		return part / total
	}
	scores := make([]Score, len(free))
	for i, node := range free {
		c, m := share(float64(node.CPU), totalCPU), share(float64(node.Memory), totalMemory)
		scores[i] = Score{C: c, M: m, P: delta*c + (1-delta)*m}
	}
	return scores
}
