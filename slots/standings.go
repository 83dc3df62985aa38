package slots

import "math"

// Standing is the figure by which a policy ranks a node for a slot. Tiers and the guard come before it.
type Standing struct {
	Figure string  `json:"figure" doc:"What it is, and whether the highest or the lowest wins"`
	First  float64 `json:"first" doc:"For the first slot"`
	Next   float64 `json:"next" doc:"For one more slot, after the last"`
}

// standingsOf are by node, under the options of the request's last job. Nodes with no reading have none.
func standingsOf(request Request, after *board) map[string]Standing {
	if len(request.Jobs) == 0 || after.isDeclined {
		return nil
	}
	// The guard may have left headroom's options in the board.
	order := servingOrder(request.Jobs)
	options := request.OptionsOf(request.Jobs[order[len(order)-1]])
	before := newBoard(request, false)
	before.assess(options)
	before.restoreCredit(request.Credit)
	figure, first := before.figures(options)
	_, next := after.figures(options)
	standings := map[string]Standing{}
	for node := range first {
		standings[node] = Standing{figure, first[node], next[node]}
	}
	return standings
}

// SeenBy describes the nodes under one job's options, with the slots that an order has given that job. It picks nothing.
func SeenBy(request Request, job Job, order []string) ([]NodeResult, map[string]Standing) {
	options, b := request.OptionsOf(job), newBoard(request, false)
	b.assess(options)
	b.restoreCredit(request.Credit)
	figure, first := b.figures(options)
	results, standings, slotsOn := []NodeResult{}, map[string]Standing{}, map[string]int{}
	for _, id := range order {
		slotsOn[id]++
	}
	for _, c := range b.candidates {
		result := NodeResult{Assessment: c.assessment}
		for _, w := range c.workers {
			result.Picked += slotsOn[w.ID]
		}
		results = append(results, result)
		if value, isKnown := first[c.Name]; isKnown {
			standings[c.Name] = Standing{Figure: figure, First: value}
		}
	}
	return results, standings
}

func (b *board) figures(options Options) (figure string, byNode map[string]float64) {
	byNode = map[string]float64{}
	if PricesCPU(options.Policy) {
		b.seatWorkers()
	}
	for _, c := range b.candidates {
		switch {
		case c.Usage == nil:
		case PricesCPU(options.Policy):
			figure, byNode[c.Name] = "the load with that slot; the lowest wins", math.Inf(1)
			for _, w := range c.workers {
				byNode[c.Name] = min(byNode[c.Name], w.seat.speedLoad(options.SlotCPU))
			}
		case options.Policy == LeastLoad:
			figure, byNode[c.Name] = "the load L; the lowest wins", b.rankedLoads([]*candidate{c})[0].l
		default:
			figure, byNode[c.Name] = "Y + P; the highest wins", c.credit.y()+c.assessment.P
		}
	}
	return figure, byNode
}
