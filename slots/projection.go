package slots

import (
	"cmp"
	"math"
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
	// IsInPod is set if the TaskManager is known to be a pod. Its request and its limit are 0 where it has none.
	IsInPod              bool
	CPURequest, CPULimit scoring.Cores
}

// mostCPU is what the reservations of one TaskManager can take from a rival whose pods on the node request so much.
// A pod gets no more than its limit and its weight allow, however many slots it states.
func (r Reservation) mostCPU(node *Node, rivalRequest scoring.Cores) scoring.Cores {
	if !r.IsInPod {
		return scoring.Cores(math.Inf(1))
	}
	// Work that states no request is weighed as one core, as Linux does for a cgroup.
	const usualWeight, leastWeight = 1, 0.002
	weight := max(r.CPURequest, leastWeight)
	if r.CPURequest == 0 && rivalRequest == 0 {
		weight = usualWeight
	}
	share := node.Allocatable.CPU * weight / (weight + cmp.Or(rivalRequest, usualWeight))
	return min(share, cmp.Or(r.CPULimit, share))
}

// Activity is what a TaskManager of any cluster did during its node's reading, and does now.
type Activity struct {
	Cluster     string
	TaskManager string
	Node        string
	// CPU is the TaskManager's part of the reading, while it had SlotsDuringReading in use.
	CPU                scoring.Cores
	SlotsDuringReading int
	// Waiting is how much more than CPU it wanted then.
	Waiting scoring.Cores
	// SlotsInUse was counted at SeenAt.
	SlotsInUse int
	SeenAt     time.Time
}

// Projection brings readings, which are 15–60 s behind, up to Now for one cluster's request.
type Projection struct {
	Now        time.Time
	Cluster    string
	Activities []Activity
	// Reservations are oldest first, at least among those of one TaskManager.
	Reservations []Reservation
}

// Apply returns the request with the load of freed slots taken off, and with the reservations
// added: the cluster's own to their TaskManagers, and the others' to their nodes. held is the
// number of slots that each reservation still holds; one that holds none has ended.
func (p Projection) Apply(request Request) (projected Request, held []int) {
	request.Nodes, request.TaskManagers = slices.Clone(request.Nodes), slices.Clone(request.TaskManagers)
	nodes := make(map[string]*Node, len(request.Nodes))
	for i := range request.Nodes {
		nodes[request.Nodes[i].Name] = &request.Nodes[i]
	}
	own := make(map[string]*TaskManager, len(request.TaskManagers))
	for i := range request.TaskManagers {
		own[request.TaskManagers[i].ID] = &request.TaskManagers[i]
	}
	for _, activity := range p.Activities {
		if node := nodes[activity.Node]; node != nil && node.Usage != nil && activity.SlotsInUse < activity.SlotsDuringReading {
			node.Usage = &scoring.Resources{CPU: max(0, node.Usage.CPU-activity.freed(activity.CPU)), Memory: node.Usage.Memory}
			node.addToRunQueue(activity.SlotsInUse - activity.SlotsDuringReading)
		}
		if tm := own[activity.TaskManager]; tm != nil && activity.Cluster == p.Cluster {
			tm.CPUUsage = max(0, activity.CPU-activity.freed(activity.CPU))
			tm.CPUWaiting = max(0, activity.Waiting-activity.freed(activity.Waiting))
		}
	}
	held = p.held(nodes)
	ownRequests := make(map[string]scoring.Cores, len(nodes))
	for _, tm := range request.TaskManagers {
		ownRequests[tm.Node] += tm.CPURequest
	}
	counted := map[taskManagerKey]scoring.Cores{}
	for i, r := range p.Reservations {
		node, cpu := nodes[r.Node], scoring.Cores(held[i])*r.SlotCPU
		if node == nil || held[i] == 0 {
			continue
		}
		if r.Cluster == p.Cluster {
			node.addToRunQueue(held[i])
			if tm := own[r.TaskManager]; tm != nil {
				tm.Reserved += cpu
			}
			continue
		}
		key, running := taskManagerKey{r.Cluster, r.TaskManager}, held[i]
		if room := max(0, r.mostCPU(node, ownRequests[r.Node])-counted[key]); cpu > room {
			cpu, running = room, int(math.Ceil(float64(room/r.SlotCPU)))
		}
		counted[key] += cpu
		node.addToRunQueue(running)
		node.Reserved += cpu
	}
	return request, held
}

func (n *Node) addToRunQueue(slots int) {
	if n.LoadAverage != nil {
		n.LoadAverage = new(max(0, *n.LoadAverage+float64(slots)))
	}
}

// freed is the part of some CPU that belongs to slots that were given back since the reading. Left in,
// it would drive a resubmitted job away from its own old load. Memory stays, as a JVM keeps its heap.
func (a Activity) freed(cpu scoring.Cores) scoring.Cores {
	if a.SlotsInUse >= a.SlotsDuringReading {
		return 0
	}
	return cpu * scoring.Cores(a.SlotsDuringReading-a.SlotsInUse) / scoring.Cores(a.SlotsDuringReading)
}

type taskManagerKey struct{ cluster, taskManager string }

func (p Projection) held(nodes map[string]*Node) []int {
	indexOf := make(map[taskManagerKey]int, len(p.Activities))
	unclaimed := make([]int, len(p.Activities))
	for i, activity := range p.Activities {
		indexOf[taskManagerKey{activity.Cluster, activity.TaskManager}] = i
		unclaimed[i] = activity.SlotsInUse
	}
	held := make([]int, len(p.Reservations))
	// The slots in use back the newest reservations. Any beyond them were given back.
	for i, r := range slices.Backward(p.Reservations) {
		if p.Now.Sub(r.GrantedAt) >= ReservationLifetime || r.shownBy(nodes[r.Node]) {
			continue
		}
		held[i] = r.Slots
		if j, isSeen := indexOf[taskManagerKey{r.Cluster, r.TaskManager}]; isSeen && !p.Activities[j].SeenAt.Before(r.GrantedAt) {
			held[i] = min(r.Slots, unclaimed[j])
			unclaimed[j] -= held[i]
		}
	}
	return held
}

func (r Reservation) shownBy(node *Node) bool {
	return node != nil && node.Usage != nil && !r.RunningSince.IsZero() && node.ReadingStart.After(r.RunningSince)
}
