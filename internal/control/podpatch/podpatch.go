// Package podpatch collects what the levers change in a new pod.
package podpatch

import (
	"strings"

	core "k8s.io/api/core/v1"
)

// Patch is a JSON patch of a new pod. It adds at the deepest level that exists, so that
// all of the user's spec stays, even fields that this version does not know.
type Patch struct {
	// Pod is as it was sent, whatever has been added.
	Pod         *core.Pod
	Operations  []Operation
	isAnnotated bool
}

// Operation is one step of a JSON patch.
type Operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value,omitempty"`
}

// Add sets the value at a path whose parent exists.
func (p *Patch) Add(path string, value any) {
	p.Operations = append(p.Operations, Operation{"add", path, value})
}

// Remove takes away a value that an addition replaces.
func (p *Patch) Remove(path string) {
	p.Operations = append(p.Operations, Operation{Op: "remove", Path: path})
}

// Annotate sets one annotation.
func (p *Patch) Annotate(key, value string) {
	if len(p.Pod.Annotations) == 0 && !p.isAnnotated {
		p.Add("/metadata/annotations", map[string]string{})
	}
	p.isAnnotated = true
	p.Add("/metadata/annotations/"+strings.ReplaceAll(key, "/", "~1"), value)
}

// Append adds items to the list at a path, which now holds present. Call it once for each list.
func Append[T any](p *Patch, path string, present []T, items ...T) {
	if len(present) == 0 {
		p.Add(path, items)
		return
	}
	for _, item := range items {
		p.Add(path+"/-", item)
	}
}
