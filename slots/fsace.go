package slots

import "slices"

// fsace gives each node slots in proportion to its score, interleaved. Nodes of weight 0 wait
// until the others are full.
func fsace(b *board, tier []*candidate, count int) {
	var weighted []contender
	var weightless []*candidate
	for _, c := range tier {
		if c.credit.Weight > 0 {
			weighted = append(weighted, contender{candidate: c, weight: c.credit.Weight})
		} else {
			weightless = append(weightless, c)
		}
	}
	if left := rotate(b, weighted, count); left > 0 {
		spreadEvenly(b, weightless, left)
	}
}

// spreadEvenly rotates with equal weights, so that the credit spreads one-slot requests too.
func spreadEvenly(b *board, tier []*candidate, count int) {
	contenders := make([]contender, len(tier))
	for i, c := range tier {
		contenders[i] = contender{candidate: c, weight: weightScale / int64(len(b.candidates))}
	}
	rotate(b, contenders, count)
}

type contender struct {
	candidate *candidate
	weight, y int64
}

func (c contender) saveCredit() { c.candidate.credit.Balance = c.y - c.weight }

// rotate picks up to count slots and returns how many are left to pick. For each slot:
//
//	Y += P for every node;  take the highest Y, or on a tie the lowest name;  its Y −= ΣP
//
// That charge is FSACE's decay. A node that fills up, or that the guard holds back, leaves with its
// credit frozen. Otherwise it would take dozens of picks in a row on its return.
func rotate(b *board, contenders []contender, count int) int {
	var total int64
	for i := range contenders {
		c := &contenders[i]
		c.y = c.candidate.credit.Balance + c.weight
		total += c.weight
	}
	for ; count > 0 && len(contenders) > 0; count-- {
		best, highest := 0, contenders[0].y+contenders[0].weight
		for i := range contenders {
			c := &contenders[i]
			c.y += c.weight
			if c.y > highest {
				best, highest = i, c.y
			}
		}
		winner := &contenders[best]
		winner.y -= total
		b.pick(b.nextOn(winner.candidate))
		b.noteCharge(winner, total)
		if count > 1 && b.nextOn(winner.candidate) == nil {
			winner.saveCredit()
			total -= winner.weight
			contenders = slices.Delete(contenders, best, best+1)
		}
	}
	for _, c := range contenders {
		c.saveCredit()
	}
	return count
}
