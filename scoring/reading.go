package scoring

import (
	"errors"
	"fmt"
	"time"
)

// The ways in which a reading is invalid.
var (
	ErrEmpty       = errors.New("the reading is empty")
	ErrNegative    = errors.New("the reading is negative")
	ErrImplausible = errors.New("the reading is implausible")
	ErrFutureDated = errors.New("the reading is dated in the future")
	ErrStale       = errors.New("the reading is stale")
)

const (
	toleratedClockSkew = 5 * time.Second
	// A clock that jumps forward stretches the window, and a busy node then reads as idle.
	longestWindow = 5 * time.Minute
)

// Reading is the usage of a node or a pod, with CPU averaged over the Window that ends At.
type Reading struct {
	Usage  Resources
	At     time.Time
	Window time.Duration
	// MemoryExcludesCache is set if the memory in use leaves out the page cache, which the kernel can take back.
	MemoryExcludesCache bool
}

// Start is the moment at which the reading's window opened.
func (r Reading) Start() time.Time { return r.At.Add(-r.Window) }

// Check says why a reading that arrives now, from a node of this capacity, can never be used.
func (r Reading) Check(now time.Time, capacity Cores) error {
	switch {
	case r.At.IsZero():
		return ErrEmpty
	case r.At.After(now.Add(toleratedClockSkew)):
		return fmt.Errorf("%w, by %s", ErrFutureDated, r.At.Sub(now).Round(time.Second))
	case r.Window < 0 || r.Window > longestWindow:
		return fmt.Errorf("%w: its window is %s", ErrImplausible, r.Window.Round(time.Second))
	}
	return CheckUsage(r.Usage, capacity)
}

// CheckAge says whether a reading that passed Check has expired since.
func (r Reading) CheckAge(now time.Time, maxAge time.Duration) error {
	if age := now.Sub(r.At); age > maxAge {
		return fmt.Errorf("%w: %s old", ErrStale, age.Round(time.Second))
	}
	return nil
}

// CheckUsage says why a node of this capacity cannot have this usage.
func CheckUsage(usage Resources, capacity Cores) error {
	if usage.CPU < 0 || usage.Memory < 0 {
		return ErrNegative
	}
	if usage.CPU <= 2*capacity { // false for NaN
		return nil
	}
	return fmt.Errorf("%w: %g cores in use on a node of %g", ErrImplausible, usage.CPU, capacity)
}
