package ordering

import "slotwise/internal/record"

// maxDecidedAhead counts TaskManagers and slots. A larger plan takes so long that making it twice would matter.
const maxDecidedAhead = 300

// decideAhead decides from the replica's copy while Postgres is being read. That decision stands if the
// stored state turns out to be the same, or if Postgres does not answer.
func (o *Orderer) decideAhead(c *call) {
	size := len(c.request.TaskManagers)
	for _, job := range c.request.Jobs {
		size += job.Slots
	}
	if c.query.Copy.Version > 0 && size <= maxDecidedAhead {
		_ = o.decideFromCopy(c) // An error leaves no decision, and one is then made from the stored state.
	}
}

func (o *Orderer) decideFromCopy(c *call) error {
	state, err := o.standby.state(c.query)
	if err != nil {
		return err
	}
	return c.decide(state, o.Now())
}

// keepDecisionFor reports whether the call has decided from just this state already. If so, it takes
// over the ids of the reservations, which a copy lacks.
func (c *call) keepDecisionFor(stored record.State) bool {
	if c.change == nil || !c.view.IsCopyOf(stored) {
		return false
	}
	idOf := make(map[int64]int64, len(stored.Reservations))
	for i, copied := range c.view.Reservations {
		idOf[copied.ID] = stored.Reservations[i].ID
	}
	for i, shrunk := range c.change.Shrunk {
		c.change.Shrunk[i].ID = idOf[shrunk.ID]
	}
	c.view.State = stored
	return true
}
