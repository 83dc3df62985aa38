// Package podfit says whether a pod could run on a node, by Kubernetes' own rules for node
// selectors, node affinity, taints and requests. It leaves out what depends on other pods or on
// volumes, so the scheduler may still refuse a node.
package podfit

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"unique"

	"github.com/go-logr/logr"
	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/resource"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"slotwise/internal/fleet/quantity"
	"slotwise/scoring"
)

// Amounts are resources in the scheduler's units: millicores of CPU, and whole units of the rest.
// It is a list, as a map for each of a fleet's pods would take several times the memory.
type Amounts []Amount

// Amount is one resource.
type Amount struct {
	Name  core.ResourceName `json:"name"`
	Units int64             `json:"units"`
}

func amountsOf(list core.ResourceList) Amounts {
	amounts := make(Amounts, 0, len(list)+1)
	for name, amount := range list {
		units := amount.Value()
		if name == core.ResourceCPU {
			units = amount.MilliValue()
		}
		amounts = append(amounts, Amount{Name: unique.Make(name).Value(), Units: units})
	}
	slices.SortFunc(amounts, func(a, b Amount) int { return cmp.Compare(a.Name, b.Name) })
	return amounts
}

// RequestsOf is what the scheduler counts for a pod, with the pod itself as one of "pods".
func RequestsOf(pod *core.Pod) Amounts {
	return append(amountsOf(resource.PodRequests(pod, resource.PodResourcesOptions{UseStatusResources: true})), Amount{Name: core.ResourcePods, Units: 1})
}

// CPUAmount is some cores, and nothing else.
func CPUAmount(cores scoring.Cores) Amounts {
	return Amounts{{Name: core.ResourceCPU, Units: quantity.Millicores(cores)}}
}

// Plus returns the sum, and leaves both unchanged.
func (a Amounts) Plus(more Amounts) Amounts {
	sum := slices.Clone(a)
	for _, amount := range more {
		if i := sum.index(amount.Name); i >= 0 {
			sum[i].Units += amount.Units
		} else {
			sum = append(sum, amount)
		}
	}
	return sum
}

// Negated is what undoes a Plus.
func (a Amounts) Negated() Amounts {
	negated := slices.Clone(a)
	for i := range negated {
		negated[i].Units *= -1
	}
	return negated
}

// CPU is the amount of CPU, in cores.
func (a Amounts) CPU() scoring.Cores { return scoring.Cores(a.of(core.ResourceCPU)) / 1000 }

func (a Amounts) index(name core.ResourceName) int {
	return slices.IndexFunc(a, func(amount Amount) bool { return amount.Name == name })
}

func (a Amounts) of(name core.ResourceName) int64 {
	if i := a.index(name); i >= 0 {
		return a[i].Units
	}
	return 0
}

// Offer is what a node has for pods.
type Offer struct {
	name        string
	labels      map[string]string
	taints      []core.Taint
	allocatable Amounts
}

// OfferOf keeps no more of a node than it needs.
func OfferOf(node *core.Node) *Offer {
	return &Offer{name: node.Name, labels: node.Labels, taints: node.Spec.Taints, allocatable: amountsOf(node.Status.Allocatable)}
}

// Label is empty if the node has no such label.
func (o *Offer) Label(key string) string { return o.labels[key] }

func (o *Offer) node() *core.Node {
	return &core.Node{ObjectMeta: meta.ObjectMeta{Name: o.name, Labels: o.labels}}
}

// IsBeingRemoved reports whether an autoscaler has marked the node for removal, if only as a candidate.
func (o *Offer) IsBeingRemoved() bool {
	return o.IsAboutToBeEvicted() || o.hasTaint("DeletionCandidateOfClusterAutoscaler")
}

// IsAboutToBeEvicted reports whether an autoscaler has decided to remove the node.
func (o *Offer) IsAboutToBeEvicted() bool {
	return o.hasTaint("ToBeDeletedByClusterAutoscaler") || o.hasTaint("karpenter.sh/disrupted")
}

func (o *Offer) hasTaint(key string) bool {
	return slices.ContainsFunc(o.taints, func(taint core.Taint) bool { return taint.Key == key })
}

// Liking scores a node by a pod's preferred terms, as the scheduler does. With terms that are not valid, all nodes get 0.
func Liking(preferred []core.PreferredSchedulingTerm) func(*Offer) int64 {
	terms, err := nodeaffinity.NewPreferredSchedulingTerms(preferred)
	if err != nil || len(preferred) == 0 {
		return func(*Offer) int64 { return 0 }
	}
	return func(offer *Offer) int64 { return terms.Score(offer.node()) }
}

// Needs is what a pod asks of a node.
type Needs struct {
	Requests    Amounts
	affinity    nodeaffinity.RequiredNodeAffinity
	tolerations []core.Toleration
}

// NeedsOf keeps no more of a pod than it needs.
func NeedsOf(pod *core.Pod) *Needs {
	return &Needs{Requests: RequestsOf(pod), affinity: nodeaffinity.GetRequiredNodeAffinity(pod), tolerations: pod.Spec.Tolerations}
}

// Room is how many such pods fit on a node beside what is requested there, or why none does. A
// taint that only discourages pods counts too, as the scheduler weighs it above a preference.
func (n *Needs) Room(offer *Offer, requested Amounts) (pods int, whyNone string) {
	if matches, _ := n.affinity.Match(offer.node()); !matches {
		return 0, "does not match the pod's node selector or affinity"
	}
	if taint, found := scheduling.FindMatchingUntoleratedTaint(logr.Discard(), offer.taints, n.tolerations, nil, true); found {
		return 0, "has a taint that the pod does not tolerate: " + taint.ToString()
	}
	room := int64(math.MaxInt32)
	for _, request := range n.Requests {
		allocatable := offer.allocatable.of(request.Name)
		if request.Units <= 0 || (request.Name == core.ResourcePods && allocatable == 0) {
			continue
		}
		room = min(room, (allocatable-requested.of(request.Name))/request.Units)
		if room <= 0 {
			return 0, fmt.Sprintf("has too little %s that is not requested", request.Name)
		}
	}
	return int(room), ""
}
