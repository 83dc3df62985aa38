package rescue

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"slotwise/internal/source/kube"
)

// Change is something that the webhook does to a pod.
type Change string

// The changes.
const (
	Injection Change = "injection"
	Steering  Change = "steering"
)

// pauseLengths bound the harm of a cause that stays: once in this time, new pods start some seconds late.
var pauseLengths = map[Change]time.Duration{Injection: time.Hour, Steering: 10 * time.Minute}

// Pause is in the namespace of the pod that was held up, as each namespace has its own pull secrets and node pools.
type Pause struct {
	Change Change
	Pod    kube.FlinkPod
	Cause  string
	Until  time.Time
}

func (p Pause) Error() string {
	return fmt.Sprintf("%s is paused in namespace %s until %s, because of the pod %s: %s",
		p.Change, p.Pod.Cluster.Namespace, p.Until.UTC().Format("15:04 MST"), p.Pod.Name, p.Cause)
}

type scope struct {
	change    Change
	namespace string
}

type pauses struct {
	mutex   sync.Mutex
	byScope map[scope]Pause
}

func (p *pauses) begin(pause Pause) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.byScope == nil {
		p.byScope = map[scope]Pause{}
	}
	p.byScope[scope{pause.Change, pause.Pod.Cluster.Namespace}] = pause
}

// Check returns the [Pause] of a change in a namespace, or nil if there is none.
func (p *pauses) Check(change Change, namespace string) error {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if pause := p.byScope[scope{change, namespace}]; time.Now().Before(pause.Until) {
		return pause
	}
	return nil
}

// Pauses are those in force, by namespace.
func (p *pauses) Pauses() []Pause {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	maps.DeleteFunc(p.byScope, func(_ scope, pause Pause) bool { return time.Now().After(pause.Until) })
	return slices.SortedFunc(maps.Values(p.byScope), func(a, b Pause) int {
		return cmp.Or(cmp.Compare(a.Pod.Cluster.Namespace, b.Pod.Cluster.Namespace), cmp.Compare(a.Change, b.Change))
	})
}
