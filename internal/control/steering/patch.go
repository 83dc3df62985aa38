package steering

import (
	"strings"

	core "k8s.io/api/core/v1"

	"slotwise/internal/record"
	"slotwise/internal/source/kube"
)

// The scheduler scales the best node's sum to 100, so a heavy second term would blunt the first.
const askWeight, avoidWeight = 100, 25

type operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

// patchOf only adds, and at the deepest level that exists, so that all of the user's spec stays,
// even fields that this version does not know.
func patchOf(pod *core.Pod, steering record.Steering) (patch []operation) {
	add := func(path string, value any) { patch = append(patch, operation{"add", path, value}) }
	const preferred = "/spec/affinity/nodeAffinity/preferredDuringSchedulingIgnoredDuringExecution"
	terms := termsOf(steering)
	switch affinity := pod.Spec.Affinity; {
	case affinity == nil:
		add("/spec/affinity", core.Affinity{NodeAffinity: &core.NodeAffinity{PreferredDuringSchedulingIgnoredDuringExecution: terms}})
	case affinity.NodeAffinity == nil:
		add("/spec/affinity/nodeAffinity", core.NodeAffinity{PreferredDuringSchedulingIgnoredDuringExecution: terms})
	case len(affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution) == 0:
		add(preferred, terms)
	default:
		for _, term := range terms {
			add(preferred+"/-", term)
		}
	}
	if pod.Annotations == nil {
		add("/metadata/annotations", map[string]string{kube.SteeringAnnotation: steering.ID})
	} else {
		add("/metadata/annotations/"+strings.ReplaceAll(kube.SteeringAnnotation, "/", "~1"), steering.ID)
	}
	return patch
}

func termsOf(steering record.Steering) (terms []core.PreferredSchedulingTerm) {
	if steering.AskedNode != "" {
		terms = append(terms, term(askWeight, core.NodeSelectorOpIn, steering.AskedNode))
	}
	if len(steering.Avoided) > 0 {
		terms = append(terms, term(avoidWeight, core.NodeSelectorOpNotIn, steering.Avoided...))
	}
	return terms
}

// term has one requirement for each node, as a field takes only one value.
func term(weight int32, operator core.NodeSelectorOperator, nodes ...string) core.PreferredSchedulingTerm {
	t := core.PreferredSchedulingTerm{Weight: weight}
	for _, node := range nodes {
		requirement := core.NodeSelectorRequirement{Key: "metadata.name", Operator: operator, Values: []string{node}}
		t.Preference.MatchFields = append(t.Preference.MatchFields, requirement)
	}
	return t
}
