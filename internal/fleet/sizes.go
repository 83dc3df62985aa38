package fleet

import (
	"maps"
	"slices"
	"time"

	"slotwise/internal/fleet/podfit"
	"slotwise/scoring"
)

// Size is the CPU of a container. Either figure is 0 if there is none.
type Size struct {
	Request scoring.Cores `json:"request"`
	Limit   scoring.Cores `json:"limit"`
}

// Sizing is what lending needs to know of the Flink container of a TaskManager's pod.
type Sizing struct {
	UID, Container string
	// Own is the size that its owner gave it, and Asked that in its spec. They differ only by a loan.
	Own, Asked Size
	// IsMarked is set if the webhook has written its own size on it.
	IsMarked, IsGuaranteed bool
	// StartedAt is zero unless the container runs.
	StartedAt time.Time
	// WhyFixed says why it must not be resized. Refusal says why the kubelet does not carry out the last resize.
	WhyFixed, Refusal string
	// ResizingSince is zero unless the kubelet is at a resize.
	ResizingSince time.Time
}

// IsLent reports whether the pod has more than its own.
func (s *Sizing) IsLent() bool { return s.Asked != s.Own }

// With is the size for a limit. A Guaranteed pod keeps its class only if its request follows.
func (s *Sizing) With(limit scoring.Cores) Size {
	if s.IsGuaranteed {
		return Size{limit, limit}
	}
	return Size{s.Own.Request, limit}
}

// Sizing is nil but for a TaskManager's pod whose Flink container is known. It may be called on nil.
func (p *Pod) Sizing() *Sizing {
	if !p.IsTaskManager() {
		return nil
	}
	return p.Flink.Sizing
}

// OwnSize is what a new pod like this one would have.
func (p *Pod) OwnSize() Size {
	if sizing := p.Sizing(); sizing != nil {
		return sizing.Own
	}
	return Size{p.CPURequest, p.CPULimit}
}

// Lent is what Kubernetes counts for the pod beyond its own size. That includes a loan that is still being returned.
func (p *Pod) Lent() Size {
	sizing := p.Sizing()
	return Size{max(p.CPURequest, sizing.Asked.Request) - sizing.Own.Request, max(p.CPULimit, sizing.Asked.Limit) - sizing.Own.Limit}
}

// RequestedWithoutLoans is what a new pod has to fit beside, as loans yield to it.
func (s *Snapshot) RequestedWithoutLoans(node string) podfit.Amounts {
	requested := s.Requested(node)
	for _, pod := range s.PodsOn(node) {
		if pod.Sizing() != nil && pod.Lent().Request > 0 {
			requested = requested.Plus(podfit.CPUAmount(-pod.Lent().Request))
		}
	}
	return requested
}

// Allowance is what a namespace's ResourceQuotas and LimitRanges allow. A figure with no bound is infinite.
type Allowance struct {
	// Left is what its quotas have unused.
	Left Size
	// These bound the CPU limit of a container and of a pod, and a limit over its request.
	MostForContainer, MostForPod scoring.Cores
	MostRatio                    float64
}

// Allowances has only the namespaces with a bound. It is nil if those can't be read.
func (s *Snapshot) Allowances() map[string]Allowance {
	if s.allowances == nil {
		return nil
	}
	return s.allowances()
}

// MarkedPods are those whose own size the webhook has written on them.
func (s *Snapshot) MarkedPods() []*Pod {
	s.pods.mutex.RLock()
	defer s.pods.mutex.RUnlock()
	return slices.Collect(maps.Values(s.pods.marked))
}

// Unschedulable is what the pods need for which the scheduler has found no node.
func (s *Snapshot) Unschedulable() []*podfit.Needs {
	s.pods.mutex.RLock()
	defer s.pods.mutex.RUnlock()
	return slices.Collect(maps.Values(s.pods.unschedulable))
}
