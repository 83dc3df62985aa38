package slots

import (
	"slices"
	"time"

	"slotwise/scoring"
)

// ReservationLifetime ends a reservation that nothing else has ended.
const ReservationLifetime = 5 * time.Minute

// Reservation stands in for granted slots until a reading shows their load. Without it, every
// request between two readings would go to the same node.
type Reservation struct {
	Cluster     string
	TaskManager string
	Node        string
	Slots       int
	SlotCPU     scoring.Cores
	GrantedAt   time.Time
	// RunningSince is when the slots' work began to run, or zero if it has not.
	RunningSince time.Time
}

// Activity is what a TaskManager of any cluster did during its node's reading, and does now.
type Activity struct {
	Cluster     string
	TaskManager string
	Node        string
	// CPU is the TaskManager's part of the reading, while it had SlotsDuringReading in use.
	CPU                scoring.Cores
	SlotsDuringReading int
	// SlotsInUse was counted at SeenAt.
	SlotsInUse int
	SeenAt     time.Time
}

// Projection brings readings, which are 15–60 s behind, up to Now for one cluster's request.
type Projection struct {
	Now        time.Time
	Cluster    string
	Activities []Activity
	// Reservations are oldest first.
	Reservations []Reservation
}

// Apply returns the request with the CPU of freed slots taken off its nodes, and with other
// clusters' reservations added. The cluster's own are already in its credit. held is the number
// of slots that each reservation still holds; one that holds none has ended.
func (p Projection) Apply(request Request) (projected Request, held []int) {
	request.Nodes = slices.Clone(request.Nodes)
	nodes := make(map[string]*Node, len(request.Nodes))
	for i := range request.Nodes {
		nodes[request.Nodes[i].Name] = &request.Nodes[i]
	}
	for _, activity := range p.Activities {
		if node := nodes[activity.Node]; node != nil && node.Usage != nil {
			node.Usage = &scoring.Resources{CPU: max(0, node.Usage.CPU-activity.freedCPU()), Memory: node.Usage.Memory}
		}
	}
	held = p.held(nodes)
	for i, r := range p.Reservations {
		if node := nodes[r.Node]; node != nil && r.Cluster != p.Cluster {
			node.Reserved += scoring.Cores(held[i]) * r.SlotCPU
		}
	}
	return request, held
}

// freedCPU is the load of slots that were given back since the reading. Left in, it would drive
// a resubmitted job away from its own old load. Memory stays, as a JVM keeps its heap.
func (a Activity) freedCPU() scoring.Cores {
	if a.SlotsInUse >= a.SlotsDuringReading {
		return 0
	}
	return a.CPU * scoring.Cores(a.SlotsDuringReading-a.SlotsInUse) / scoring.Cores(a.SlotsDuringReading)
}

func (p Projection) held(nodes map[string]*Node) []int {
	type key struct{ cluster, taskManager string }
	unclaimed := make(map[key]Activity, len(p.Activities))
	for _, activity := range p.Activities {
		unclaimed[key{activity.Cluster, activity.TaskManager}] = activity
	}
	held := make([]int, len(p.Reservations))
	// The slots in use back the newest reservations. Any beyond them were given back.
	for i, r := range slices.Backward(p.Reservations) {
		if p.Now.Sub(r.GrantedAt) >= ReservationLifetime || r.shownBy(nodes[r.Node]) {
			continue
		}
		held[i] = r.Slots
		id := key{r.Cluster, r.TaskManager}
		if activity, seen := unclaimed[id]; seen && !activity.SeenAt.Before(r.GrantedAt) {
			held[i] = min(r.Slots, activity.SlotsInUse)
			activity.SlotsInUse -= held[i]
			unclaimed[id] = activity
		}
	}
	return held
}

func (r Reservation) shownBy(node *Node) bool {
	return node != nil && node.Usage != nil && !r.RunningSince.IsZero() && node.ReadingStart.After(r.RunningSince)
}
