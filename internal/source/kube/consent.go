package kube

import (
	"context"

	core "k8s.io/api/core/v1"
)

// InjectLabel is the one consent to all that touches a pod. It takes "true", on a namespace or a pod. With "false" a pod opts out.
const InjectLabel = "slotwise/inject"

// Consents lets a pod's own label win over its namespace's.
func Consents(label string, isNamespaceLabelled bool) bool {
	return label == "true" || (isNamespaceLabelled && label != "false")
}

// Labelled follows the namespaces that have the label.
type Labelled struct{ namespaces *table[bool] }

// WatchLabelled is to be called before Run. A service that does not need the watch may lack the right to it.
func (c *Cluster) WatchLabelled(isNeeded bool) *Labelled {
	isLabelled := func(namespace *core.Namespace) bool { return namespace.Labels[InjectLabel] == "true" }
	namespaces := newTable(c.labelled("namespaces", core.NamespaceAll, InjectLabel+"=true"), &core.Namespace{}, isLabelled)
	namespaces.isOptional = !isNeeded
	c.others = append(c.others, namespaces.mirror)
	return &Labelled{namespaces}
}

// Check says why the watch does not work, or returns nil.
func (l *Labelled) Check(ctx context.Context) error { return l.namespaces.await(ctx) }

// Has reports whether a namespace has the label.
func (l *Labelled) Has(namespace string) bool { return l.namespaces.get(namespace) }
