package ordering

import (
	"errors"
	"reflect"

	"slotwise/slots"
)

var errSearchFirst = errors.New("the plan is too long to make under the lock")

// search lets a swarm run between two transactions, so that it holds up no other cluster.
type search struct {
	inputs   *slots.Request
	ordering slots.Ordering
}

func (s *search) plan(inputs slots.Request) (slots.Ordering, error) {
	switch {
	case s.inputs == nil && inputs.Searches():
		s.inputs = &inputs
		return slots.Ordering{}, errSearchFirst
	case s.inputs != nil && reflect.DeepEqual(*s.inputs, inputs):
		return s.ordering, nil
	}
	// If a decision came in between, its reservations matter more than the lock's time.
	return slots.Plan(inputs)
}
