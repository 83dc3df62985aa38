package steering

import (
	"cmp"
	"slices"

	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"slotwise/internal/control/podpatch"
	"slotwise/internal/record"
	"slotwise/internal/source/kube"
)

const (
	fullWeight = 100
	// ownFactor is how many times as much the user's preferences count as all of ours. With less, the
	// scheduler's other scores could tip a pod out of the zone that its owner asked for.
	ownFactor = 4
	// bestFew is the size of the grade between the asked node and the rest of the shortlist.
	bestFew = 10
)

// The grades' percentages of the weight. The scheduler scores only a part of a large cluster, and scales the best sum
// in that part to 100. So the lower grades take over if it does not look at the asked node.
const askedShare, bestFewShare, preferredShare, avoidShare = 50, 10, 10, 30

func nodeTermsOf(pod *core.Pod) []core.PreferredSchedulingTerm {
	affinity := cmp.Or(pod.Spec.Affinity, &core.Affinity{})
	return cmp.Or(affinity.NodeAffinity, &core.NodeAffinity{}).PreferredDuringSchedulingIgnoredDuringExecution
}

// weightFor stays below the least difference that the pod's own terms can make between two nodes. That is at least
// the greatest common divisor of their weights.
func weightFor(pod *core.Pod) int32 {
	var step int32
	for _, term := range nodeTermsOf(pod) {
		for other := term.Weight; other > 0; {
			step, other = other, step%other
		}
	}
	if step == 0 && !hasOtherPreferences(pod) {
		return fullWeight
	}
	return cmp.Or(step, fullWeight) / ownFactor
}

// hasOtherPreferences reports whether the pod would like to be near other pods, or apart from them.
func hasOtherPreferences(pod *core.Pod) bool {
	affinity := cmp.Or(pod.Spec.Affinity, &core.Affinity{})
	near := cmp.Or(affinity.PodAffinity, &core.PodAffinity{}).PreferredDuringSchedulingIgnoredDuringExecution
	apart := cmp.Or(affinity.PodAntiAffinity, &core.PodAntiAffinity{}).PreferredDuringSchedulingIgnoredDuringExecution
	isSoft := func(spread core.TopologySpreadConstraint) bool {
		return spread.WhenUnsatisfiable == core.ScheduleAnyway
	}
	return len(near)+len(apart) > 0 || slices.ContainsFunc(pod.Spec.TopologySpreadConstraints, isSoft)
}

func addPreferences(patch *podpatch.Patch, steering record.Steering, hostnameOf func(node string) string) {
	pod := patch.Pod
	terms := termsOf(steering, weightFor(pod), hostnameOf)
	if len(terms) == 0 {
		return
	}
	if len(nodeTermsOf(pod)) == 0 && hasOtherPreferences(pod) {
		// The scheduler would scale light terms up to the full score. One that each node matches keeps them light.
		terms = append(terms, hostnameTerm(fullWeight, core.NodeSelectorOpExists, nil))
	}
	if pod.Spec.Affinity == nil {
		patch.Add("/spec/affinity", core.Affinity{})
	}
	if pod.Spec.Affinity == nil || pod.Spec.Affinity.NodeAffinity == nil {
		patch.Add("/spec/affinity/nodeAffinity", core.NodeAffinity{})
	}
	podpatch.Append(patch, "/spec/affinity/nodeAffinity/preferredDuringSchedulingIgnoredDuringExecution", nodeTermsOf(pod), terms...)
	patch.Annotate(kube.SteeringAnnotation, steering.ID)
}

// termsOf leaves out a grade whose share of the weight is less than 1. The nodes to avoid are the last to go.
func termsOf(steering record.Steering, weight int32, hostnameOf func(string) string) (terms []core.PreferredSchedulingTerm) {
	add := func(weight int32, operator core.NodeSelectorOperator, nodes []string) {
		var hostnames []string
		for _, node := range nodes {
			// The apiserver would refuse the pod for a value that no label can have.
			if hostname := hostnameOf(node); hostname != "" && len(validation.IsValidLabelValue(hostname)) == 0 {
				hostnames = append(hostnames, hostname)
			}
		}
		if weight > 0 && len(hostnames) > 0 {
			terms = append(terms, hostnameTerm(weight, operator, hostnames))
		}
	}
	askedWeight := weight * askedShare / 100
	if len(steering.Avoided) == 0 {
		askedWeight = max(1, askedWeight)
	}
	add(askedWeight, core.NodeSelectorOpIn, []string{steering.AskedNode})
	if len(steering.Preferred) > bestFew {
		add(weight*bestFewShare/100, core.NodeSelectorOpIn, steering.Preferred[:bestFew])
	}
	add(weight*preferredShare/100, core.NodeSelectorOpIn, steering.Preferred)
	add(max(1, weight*avoidShare/100), core.NodeSelectorOpNotIn, steering.Avoided)
	return terms
}

// hostnameTerm matches a label, as Karpenter adds no node for a pod that has matchFields.
func hostnameTerm(weight int32, operator core.NodeSelectorOperator, hostnames []string) core.PreferredSchedulingTerm {
	requirement := core.NodeSelectorRequirement{Key: core.LabelHostname, Operator: operator, Values: hostnames}
	return core.PreferredSchedulingTerm{Weight: weight, Preference: core.NodeSelectorTerm{MatchExpressions: []core.NodeSelectorRequirement{requirement}}}
}
