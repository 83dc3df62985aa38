// Package identity names clusters, and keeps their number within its limit. No caller has a say in a name.
package identity

import (
	"strings"

	"slotwise/internal/protocol"
)

// Names never change while the service runs, and all replicas have the same. The zero value has no fixed name.
//
// A cluster on Kubernetes is named "id.namespace". As a namespace has no dot, no two of them can have one name.
type Names struct {
	// fixed are the configured names and those that an earlier release stored. The ref is empty outside Kubernetes.
	fixed map[string]protocol.ClusterRef
	kept  map[protocol.ClusterRef]string
}

// clashMark is added to a name that is fixed for another cluster. No namespace can end in it.
const clashMark = "_"

// Fix gives a name to a cluster, unless the name is fixed already. The ref is empty for one outside Kubernetes.
// It is for start-up, before the names are copied.
func (n *Names) Fix(name string, ref protocol.ClusterRef) {
	if n.fixed == nil {
		n.fixed, n.kept = map[string]protocol.ClusterRef{}, map[protocol.ClusterRef]string{}
	}
	if n.IsFixed(name) {
		return
	}
	n.fixed[name] = ref
	if ref.Namespace != "" {
		n.kept[ref] = name
	}
}

// IsFixed reports whether a name was configured or stored.
func (n Names) IsFixed(name string) bool {
	_, isFixed := n.fixed[name]
	return isFixed
}

// Of is the name of a cluster on Kubernetes.
func (n Names) Of(ref protocol.ClusterRef) string {
	if name, isKept := n.kept[ref]; isKept {
		return name
	}
	name := ref.ClusterID + "." + ref.Namespace
	for n.IsFixed(name) {
		name += clashMark
	}
	return name
}

// Ref is the cluster on Kubernetes that a name stands for, whether or not that exists. It is empty if there can be none.
func (n Names) Ref(name string) protocol.ClusterRef {
	if ref, isFixed := n.fixed[name]; isFixed {
		return ref
	}
	dot := strings.LastIndex(name, ".")
	if dot < 0 {
		return protocol.ClusterRef{}
	}
	return protocol.ClusterRef{ClusterID: name[:dot], Namespace: strings.TrimRight(name[dot+1:], clashMark)}
}

// Owner is whose share of a limit a cluster uses: its namespace's, or outside Kubernetes its own.
func (n Names) Owner(name string) string {
	if namespace := n.Ref(name).Namespace; namespace != "" {
		return NamespaceOwner(namespace)
	}
	return "the cluster " + name
}

// NamespaceOwner is the [Names.Owner] of the clusters in a namespace.
func NamespaceOwner(namespace string) string { return "the namespace " + namespace }
