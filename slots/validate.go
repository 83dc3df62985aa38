package slots

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"slotwise/scoring"
)

// The limits of one request.
const (
	MaxTaskManagers = 10_000
	MaxSlots        = 100_000
	MaxSlotCPU      = 1024
)

const minSpeed = 0.001

// FieldError is bad input, with the path of the field as JSON spells it.
type FieldError struct {
	Field   string
	Problem string
}

func (e *FieldError) Error() string { return e.Field + ": " + e.Problem }

// Invalid makes a [*FieldError].
func Invalid(field, format string, args ...any) error {
	return &FieldError{Field: field, Problem: fmt.Sprintf(format, args...)}
}

// Validate returns a [*FieldError] for the first option that is out of range.
func (o Options) Validate() error {
	switch {
	case !slices.Contains(Policies(), o.Policy):
		return Invalid("policy", "%q is not one of: %s", o.Policy, strings.Join(Policies(), ", "))
	case !between(o.Delta, 0, 1):
		return Invalid("delta", "must be a number from 0 to 1, not %v", o.Delta)
	case o.SlotCPU == 0 || !between(float64(o.SlotCPU), 0, MaxSlotCPU):
		return Invalid("slotCpu", "must be above 0 and at most %d cores, not %v", MaxSlotCPU, o.SlotCPU)
	case o.GateThreshold == 0 || !between(o.GateThreshold, 0, 1):
		return Invalid("gateThreshold", "must be above 0 and at most 1, not %v", o.GateThreshold)
	}
	return nil
}

// Validate returns a [*FieldError] for the first thing wrong with the request.
func (r Request) Validate() error {
	if err := r.Options.Validate(); err != nil {
		return err
	}
	if err := validateTaskManagers(r.TaskManagers); err != nil {
		return err
	}
	if err := validateJobs(r.Jobs); err != nil {
		return err
	}
	return validateNodes(r.Nodes)
}

func validateTaskManagers(taskManagers []TaskManager) error {
	if len(taskManagers) > MaxTaskManagers {
		return Invalid("taskManagers", "%d is over the limit of %d", len(taskManagers), MaxTaskManagers)
	}
	for i, tm := range taskManagers {
		switch {
		case tm.Slots < 0 || tm.Slots > MaxSlots:
			return Invalid(FieldPath("taskManagers", i, "slots"), "must be from 0 to %d, not %d", MaxSlots, tm.Slots)
		case tm.FreeSlots < 0 || tm.FreeSlots > tm.Slots:
			return Invalid(FieldPath("taskManagers", i, "freeSlots"), "must be from 0 to its %d slots, not %d", tm.Slots, tm.FreeSlots)
		case !isAmount(float64(tm.CPUUsage)):
			return notAnAmount("taskManagers", i, "cpuUsage")
		case !isAmount(float64(tm.CPURequest)):
			return notAnAmount("taskManagers", i, "cpuRequest")
		case !isAmount(float64(tm.CPULimit)):
			return notAnAmount("taskManagers", i, "cpuLimit")
		case !isAmount(float64(tm.CPUWaiting)):
			return notAnAmount("taskManagers", i, "cpuWaiting")
		case !isAmount(float64(tm.Reserved)):
			return notAnAmount("taskManagers", i, "reservedCpu")
		}
	}
	return ValidateKeys(taskManagers, "taskManagers", "id", func(tm TaskManager) string { return tm.ID })
}

func validateJobs(jobs []Job) error {
	wanted := 0
	for i, job := range jobs {
		if job.Slots < 0 {
			return Invalid(FieldPath("jobs", i, "slots"), "must not be negative, but is %d", job.Slots)
		}
		if job.Slots > MaxSlots-wanted {
			return Invalid(FieldPath("jobs", i, "slots"), "takes the request over the limit of %d slots", MaxSlots)
		}
		var bad *FieldError
		if job.Options != nil && errors.As(job.Options.Validate(), &bad) {
			return Invalid(FieldPath("jobs", i, "options."+bad.Field), "%s", bad.Problem)
		}
		wanted += job.Slots
	}
	return ValidateKeys(jobs, "jobs", "id", func(job Job) string { return job.ID })
}

func validateNodes(nodes []Node) error {
	for i, node := range nodes {
		switch {
		case !isAmount(float64(node.Allocatable.CPU)) || node.Allocatable.Memory < 0:
			return notAnAmount("nodes", i, "allocatable")
		case node.Usage != nil && (!isAmount(float64(node.Usage.CPU)) || node.Usage.Memory < 0):
			return notAnAmount("nodes", i, "usage")
		case !isAmount(float64(node.Reserved)):
			return notAnAmount("nodes", i, "reservedCpu")
		case node.LoadAverage != nil && !isAmount(*node.LoadAverage):
			return notAnAmount("nodes", i, "loadAverage")
		case node.Neighbours != nil && !areAmounts(*node.Neighbours):
			return notAnAmount("nodes", i, "neighbours")
		case !isAmount(node.BenchmarkSeconds):
			return notAnAmount("nodes", i, "benchmarkSeconds")
		case node.Speed != 0 && !between(node.Speed, minSpeed, 1/minSpeed):
			return Invalid(FieldPath("nodes", i, "speed"), "must be from %v to %v, not %v", minSpeed, 1/minSpeed, node.Speed)
		}
	}
	return ValidateKeys(nodes, "nodes", "name", func(node Node) string { return node.Name })
}

func areAmounts(neighbours scoring.Neighbours) bool {
	return isAmount(float64(neighbours.Request)) && !slices.ContainsFunc(neighbours.Pods, func(pod scoring.Claim) bool {
		return !isAmount(float64(pod.Demand)) || !isAmount(float64(pod.Request)) || !isAmount(float64(pod.Limit))
	})
}

// ValidateKeys refuses a key that is missing or repeated.
func ValidateKeys[T any](items []T, list, field string, keyOf func(T) string) error {
	first := make(map[string]int, len(items))
	for i, item := range items {
		key := keyOf(item)
		if key == "" {
			return Invalid(FieldPath(list, i, field), "is missing")
		}
		if earlier, seen := first[key]; seen {
			return Invalid(FieldPath(list, i, field), "%q is a duplicate of %s", key, FieldPath(list, earlier, field))
		}
		first[key] = i
	}
	return nil
}

func notAnAmount(list string, index int, field string) error {
	return Invalid(FieldPath(list, index, field), "must be finite and not negative")
}

// FieldPath spells a field of one item in a list.
func FieldPath(list string, index int, field string) string {
	return fmt.Sprintf("%s[%d].%s", list, index, field)
}

// between is false for NaN.
func between(value, low, high float64) bool { return value >= low && value <= high }

func isAmount(value float64) bool { return between(value, 0, math.MaxFloat32) }
