package steering

import (
	"cmp"
	"slices"

	"github.com/google/uuid"

	"slotwise/internal/capacity"
	"slotwise/internal/fleet/podfit"
	"slotwise/internal/record"
	"slotwise/internal/settings"
	"slotwise/scoring"
	"slotwise/slots"
)

const (
	// maxShortlisted keeps a steering's record and credit small in a large fleet. Reservations lower a
	// node's rank, so a long burst of pods still reaches other nodes.
	maxShortlisted = 50
)

// choice is the choice of a node for one pod.
type choice struct {
	*capacity.View
	pod newPod
	// nodes are those that the pod fits on, and room is how many such pods fit on each.
	nodes []string
	room  map[string]int
}

func newChoice(view *capacity.View, pod newPod) *choice {
	c := &choice{View: view, pod: pod, room: map[string]int{}}
	// Flink's default is one slot.
	c.pod.Slots = cmp.Or(pod.Slots, c.slotsOfSiblings(), 1)
	for _, node := range view.Snapshot().Nodes {
		if node.Offer == nil {
			continue
		}
		if room, _ := pod.Needs.Room(node.Offer, view.Snapshot().Requested(node.Name)); room > 0 {
			c.room[node.Name] = room
			c.nodes = append(c.nodes, node.Name)
		}
	}
	return c
}

// slotsOfSiblings is 0 unless the cluster already has a TaskManager.
func (c *choice) slotsOfSiblings() int {
	if cluster := c.Polled(); cluster != nil && len(cluster.TaskManagers) > 0 {
		return cluster.TaskManagers[0].Slots
	}
	return 0
}

// leaveRoomFor counts the requests of the cluster's pods that were steered, and that the snapshot does not show yet.
func (c *choice) leaveRoomFor(unplaced []record.Steering) {
	promised := map[string]podfit.Amounts{}
	for _, earlier := range unplaced {
		isComing := c.Now().Sub(earlier.DecidedAt) < longestCreation || c.Snapshot().IsUnbound(earlier.ID)
		if earlier.Apply && isComing && c.room[earlier.AskedNode] > 0 && steeredPod(c.Snapshot(), earlier) == nil {
			promised[earlier.AskedNode] = promised[earlier.AskedNode].Plus(earlier.Requests)
		}
	}
	for name, requests := range promised {
		c.room[name], _ = c.pod.Needs.Room(c.Snapshot().Node(name).Offer, c.Snapshot().Requested(name).Plus(requests))
	}
}

func (c *choice) decide() (record.Steered, error) {
	id, err := uuid.NewV7()
	if err != nil {
		return record.Steered{}, err
	}
	inputs, candidates := c.inputs()
	ordering, err := slots.Plan(inputs)
	if err != nil {
		return record.Steered{}, err
	}
	steering := record.Steering{
		ID: id.String(), Cluster: c.Cluster(), Namespace: c.pod.Namespace, Pod: c.pod.Name, DecidedAt: c.Now(),
		Mode: c.Settings().Mode, Policy: inputs.Options.Policy, Requests: c.pod.Needs.Requests, Nodes: ordering.Nodes,
	}
	steering.AskedNode, steering.Reason = askedNode(inputs, ordering)
	steering.Avoided = c.avoided(steering.AskedNode)
	steering.Preferred = c.preferred(steering.AskedNode, inputs.Nodes, len(candidates))
	if whyNot := c.whyNoPreferences(steering, candidates); whyNot != "" {
		steering.AskedNode, steering.Preferred, steering.Avoided = "", nil, nil
		steering.Reason = whyNot
		return record.Steered{Steering: steering, ClusterState: c.State().ClusterState}, nil
	}
	steered := record.Steered{Steering: steering, ClusterState: c.State().ClusterState}
	if c.Settings().Mode != settings.Apply {
		steered.Steering.Reason = "the mode is " + string(c.Settings().Mode)
		steered.ClusterState.ShadowPodCredit = ordering.Credit
		return steered, nil
	}
	steered.Steering.Apply = steering.AskedNode != "" || len(steering.Avoided) > 0
	if steering.AskedNode != "" {
		steered.ClusterState.PodCredit = ordering.Credit
		steered.Granted = []record.Reservation{{Reservation: slots.Reservation{
			TaskManager: cmp.Or(c.pod.Name, steering.ID),
			Node:        steering.AskedNode,
			Slots:       c.pod.Slots,
			SlotCPU:     min(inputs.Options.SlotCPU, c.Snapshot().Node(steering.AskedNode).Allocatable.CPU) / scoring.Cores(c.pod.Slots),
		}}}
	}
	return steered, nil
}

// inputs describe the choice as a request for one slot. Each node has one stand-in TaskManager, whose
// free slots are the pods that fit there. It stands for the new pod and those that were just sent there.
// The request has the best of the candidates.
func (c *choice) inputs() (inputs slots.Request, candidates []slots.Node) {
	inputs = slots.Request{Options: c.Settings().Options(), Jobs: []slots.Job{{ID: "pod", Slots: 1}}, Credit: c.State().ClusterState.PodCredit}
	if c.Settings().Mode == settings.Shadow {
		inputs.Credit = c.State().ClusterState.ShadowPodCredit
	}
	podCPU := inputs.Options.SlotCPU * scoring.Cores(c.pod.Slots)
	inputs.Options.SlotCPU = min(podCPU, cmp.Or(c.pod.CPULimit, slots.MaxSlotCPU), slots.MaxSlotCPU)
	inputs.Nodes = c.Nodes(c.usableNodes())

	inputs, held := c.ProjectNodes(inputs)
	// The cluster's own pods are in its credit, so they must not lower the scores too.
	ownCPU := map[string]scoring.Cores{}
	ownPods := map[string]scoring.Cores{}
	for i, reservation := range c.State().Reservations {
		if reservation.Cluster == c.Cluster() && reservation.Job == "" && held[i] > 0 {
			ownCPU[reservation.Node] += scoring.Cores(held[i]) * reservation.SlotCPU
			ownPods[reservation.Node]++
		}
	}
	candidates = inputs.Nodes
	inputs.Nodes = shortlist(candidates, inputs.Options)
	for i := range inputs.Nodes {
		node := &inputs.Nodes[i]
		node.Reserved = max(0, node.Reserved-ownCPU[node.Name])
		node.Neighbours = c.Neighbours(node.Name, nil)
		room := min(c.room[node.Name], slots.MaxSlots)
		pods := ownPods[node.Name] + 1
		inputs.TaskManagers = append(inputs.TaskManagers, slots.TaskManager{
			ID: node.Name, Node: node.Name, Slots: room, FreeSlots: room,
			Reserved: ownCPU[node.Name], CPURequest: pods * c.pod.CPURequest, CPULimit: pods * c.pod.CPULimit,
		})
	}
	return inputs, candidates
}

// usableNodes have room, pass the filters, and are those that the pod's own preferences like best. If a move waits
// for a new TaskManager, they are the nodes that the move has chosen, provided that one of those is usable.
func (c *choice) usableNodes() []string {
	usable := slices.DeleteFunc(slices.Clone(c.nodes), func(name string) bool {
		return c.room[name] == 0 || c.Filter(name).Cause != capacity.Passed
	})
	liking, best := map[string]int64{}, int64(0)
	for _, name := range usable {
		liking[name] = c.pod.Liking(c.Snapshot().Node(name).Offer)
		best = max(best, liking[name])
	}
	usable = slices.DeleteFunc(usable, func(name string) bool { return liking[name] < best })
	if c.servesAMove() && slices.ContainsFunc(usable, c.State().Move.GoesTo) {
		return slices.DeleteFunc(usable, func(name string) bool { return !c.State().Move.GoesTo(name) })
	}
	return usable
}

func (c *choice) servesAMove() bool {
	return c.State().Move != nil && c.State().Move.NeedsNewTaskManagers()
}

// shortlist keeps the best nodes, by their state and then by their score times their speed.
func shortlist(nodes []slots.Node, options slots.Options) []slots.Node {
	byName := make(map[string]slots.Node, len(nodes))
	speedOf := make(map[string]float64, len(nodes))
	for i, speed := range slots.Speeds(nodes) {
		byName[nodes[i].Name], speedOf[nodes[i].Name] = nodes[i], speed
	}
	rank := map[slots.State]int{slots.Open: 0, slots.Unknown: 1, slots.Gated: 2}
	assessments := slots.Assess(nodes, options)
	slices.SortStableFunc(assessments, func(a, b slots.Assessment) int {
		return cmp.Or(rank[a.State]-rank[b.State], cmp.Compare(b.P*speedOf[b.Name], a.P*speedOf[a.Name]))
	})
	var best []slots.Node
	for _, assessment := range assessments[:min(len(assessments), maxShortlisted)] {
		best = append(best, byName[assessment.Name])
	}
	return best
}

func askedNode(inputs slots.Request, ordering slots.Ordering) (node, whyNone string) {
	if len(inputs.Nodes) == 0 {
		return "", "no available node could run the pod"
	}
	if !slices.ContainsFunc(inputs.Nodes, func(n slots.Node) bool { return n.Usage != nil }) {
		return "", "no node has a valid reading"
	}
	return ordering.Jobs[0].Order[0], ""
}
