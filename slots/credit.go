package slots

import "math"

// weightScale turns scores into integers, as floats break FSACE's ties at random. It is the least
// common multiple of 1 to 16, so small ratios are exact.
const weightScale = 720720

// Credit is FSACE's memory of one cluster, by node name. With it, six requests for one slot give
// the same order as one request for six.
type Credit map[string]NodeCredit

// NodeCredit is in units of 1/720720 of a score.
type NodeCredit struct {
	// Balance is K = Y − P. Unlike Y, it keeps its meaning when P or δ changes.
	Balance int64 `json:"balance"`
	// Weight is P when the balance was last written.
	Weight int64 `json:"weight"`
}

func (c NodeCredit) y() float64 { return float64(c.Balance+c.Weight) / weightScale }

// weightOf sheds the error of floats first, so that an exact half always goes to the even side.
func weightOf(score float64) int64 {
	const precision = 1e6
	return int64(math.RoundToEven(math.Round(score*weightScale*precision) / precision))
}

func (b *board) restoreCredit(stored Credit) {
	var stayed []*candidate
	turnedHot := false
	for _, c := range b.candidates {
		c.credit = NodeCredit{Weight: weightOf(c.assessment.P)}
		if last, ok := stored[c.Name]; ok {
			stayed = append(stayed, c)
			turnedHot = turnedHot || 2*c.credit.Weight < last.Weight
		}
	}
	// All start afresh, or the node that turned hot would spend the credit of its better days.
	if turnedHot {
		return
	}
	// Balances sum to 0 unless a node has left. The others share out what it took with it.
	var excess int64
	for _, c := range stayed {
		excess += stored[c.Name].Balance
	}
	for i, c := range stayed {
		share := excess / int64(len(stayed)-i)
		c.credit.Balance = stored[c.Name].Balance - share
		excess -= share
	}
}

func (b *board) credit() Credit {
	credit := make(Credit, len(b.candidates))
	for _, c := range b.candidates {
		credit[c.Name] = c.credit
	}
	return credit
}
