package moves

import (
	"cmp"
	"math"
	"slices"

	"slotwise/internal/record"
	"slotwise/scoring"
)

// otherNodes returns copies of all nodes but those to leave. A refused node has no free slot.
func (c Case) otherNodes(from []string) []Node {
	var nodes []Node
	for _, node := range c.Nodes {
		if slices.Contains(from, node.Name) {
			continue
		}
		node.TaskManagers = slices.Clone(node.TaskManagers)
		if node.Refusal != "" {
			node.hideFreeSlots()
		}
		nodes = append(nodes, node)
	}
	return nodes
}

func (n *Node) hideFreeSlots() {
	for i := range n.TaskManagers {
		n.TaskManagers[i].Free = 0
	}
}

// withNewPods offers only new TaskManagers. Flink fills one before it starts the next.
func (c Case) withNewPods(from []string, slotCount int) []Node {
	nodes := c.otherNodes(from)
	for i := range nodes {
		nodes[i].hideFreeSlots()
	}
	for ; slotCount > 0; slotCount -= c.NewPod.Free {
		pod := c.NewPod
		pod.Free = min(slotCount, pod.Free)
		var best *Node
		for i := range nodes {
			node := &nodes[i]
			if node.PodRoom > 0 && node.Refusal == "" && (best == nil || node.isBetterFor(pod, best)) {
				best = node
			}
		}
		if best != nil {
			best.PodRoom--
			best.TaskManagers = append(best.TaskManagers, pod)
		}
	}
	return nodes
}

// isBetterFor leaves out the pod's limit, which is the same on every node.
func (n *Node) isBetterFor(pod TaskManager, other *Node) bool {
	pod.Limit = 0
	loadOn := func(node Node) float64 {
		node.TaskManagers = append(slices.Clip(node.TaskManagers), pod)
		cpu := node.sharedCPU()
		for i, tm := range node.TaskManagers {
			cpu.Add(i, scoring.Cores(tm.Free))
		}
		return cpu.Load(len(node.TaskManagers)-1, 0) / node.speed()
	}
	return loadOn(*n) < loadOn(*other)
}

func (n *Node) speed() float64 { return cmp.Or(n.Speed, 1) }

// sharedCPU gives each of the job's slots a demand of one core. The cores that a slot can get are then 1 / load.
func (n *Node) sharedCPU() scoring.SharedCPU {
	claims := make([]scoring.Claim, len(n.TaskManagers))
	for i, tm := range n.TaskManagers {
		claims[i] = scoring.Claim{Demand: scoring.Cores(tm.Held), Request: tm.Request, Limit: tm.Limit}
	}
	return n.CPU.Share(claims)
}

// seat is a TaskManager that slots are being placed on.
type seat struct {
	TaskManager
	node  string
	cpu   *scoring.SharedCPU
	index int
	taken int
	speed float64
}

// load is in terms of a usual node's cores. A slow node's many cores don't make one slot faster.
func (s *seat) load(more scoring.Cores) float64 {
	if s.speed < 1 {
		return max(1, s.cpu.Load(s.index, more)) / s.speed
	}
	return s.cpu.Load(s.index, more) / s.speed
}

// place gives each slot to the TaskManager where it gets the most CPU. It returns nil if a slot finds none.
func place(slotCount int, nodes []Node) (to []record.Destination, worstLoad float64) {
	var seats []*seat
	for _, node := range nodes {
		cpu := node.sharedCPU()
		for i, tm := range node.TaskManagers {
			seats = append(seats, &seat{TaskManager: tm, node: node.Name, cpu: &cpu, index: i, speed: node.speed()})
		}
	}
	for range slotCount {
		var best *seat
		for _, s := range seats {
			if s.taken < s.Free && (best == nil || s.load(1) < best.load(1)) {
				best = s
			}
		}
		if best == nil {
			return nil, math.Inf(1)
		}
		best.taken++
		best.cpu.Add(best.index, 1)
	}
	for _, s := range seats {
		if s.Held+s.taken > 0 {
			worstLoad = max(worstLoad, s.load(0))
		}
		if s.taken > 0 {
			to = append(to, record.Destination{Node: s.node, TaskManager: s.ID, Slots: s.taken})
		}
	}
	return to, worstLoad
}

// usualCoresOfASlot is what a slot gets on the first hot node, in cores of a usual node.
func (c Case) usualCoresOfASlot() float64 {
	const minSlotCPU = 0.001
	from := c.node(c.Hot[0])
	cores := float64(max(c.SlotCPU, minSlotCPU))
	// Stolen time is missing from the usage already, and the speed must not take it off a second time.
	if from.speed() < 1 {
		cpu := from.sharedCPU()
		for i, tm := range from.TaskManagers {
			if tm.Held > 0 {
				cores = max(cores, min(1, 1/cpu.Load(i, 0)))
			}
		}
	}
	return cores * from.speed()
}
