package placement

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"slotwise/internal/decision"
	"slotwise/internal/podfit"
	"slotwise/internal/settings"
	"slotwise/internal/store"
	"slotwise/scoring"
	"slotwise/slots"
)

const (
	// shortlist keeps a steering's record and credit small in a large fleet. Reservations lower a
	// node's rank, so a long burst still reaches other nodes.
	shortlist = 50
	// mostAvoided keeps the pod's spec small.
	mostAvoided = 20
	// longestBinding is how long a pod with no node counts against the one that was asked for.
	longestBinding = time.Minute
)

// NewPod is a TaskManager's pod that is about to be created.
type NewPod struct {
	Home decision.Home
	// Name is empty if the apiserver has yet to make one up.
	Name     string
	Slots    int
	CPULimit scoring.Cores
	Needs    *podfit.Needs
	DryRun   bool
}

// Steer chooses a node for a pod, as an ordering of one slot over the nodes that could run it.
func (s *Service) Steer(ctx context.Context, pod NewPod) (decision.Steering, error) {
	cluster, isNamed, err := s.Store.PeekName(ctx, pod.Home)
	if err == nil && !isNamed && !pod.DryRun {
		cluster, err = s.Store.NameCluster(ctx, pod.Home, "", s.Now())
	}
	if err != nil {
		return decision.Steering{}, err
	}
	if current, err := s.Store.Settings(ctx, cluster); err != nil || current.Settings.Mode == settings.Off {
		return decision.Steering{}, err
	}
	steering := podSituation{situation: situation{snapshot: s.Snapshot(), cluster: cluster}, pod: pod, room: map[string]int{}}
	for _, node := range steering.snapshot.Nodes {
		if node.Offer != nil && node.Unavailable == "" {
			if steering.room[node.Name], _ = pod.Needs.Room(node.Offer, steering.snapshot.Requested(node.Name)); steering.room[node.Name] > 0 {
				steering.nodes = append(steering.nodes, node)
			}
		}
	}
	return s.Store.Steer(ctx, steering.question(), s.Now().Add(-longestBinding), pod.DryRun, func(state decision.State, unplaced []decision.Steering) (store.Steered, error) {
		steering.now = s.Now()
		steering.makeRoomFor(unplaced)
		return steering.decide(state)
	})
}

// podSituation has as its nodes those that could run the pod.
type podSituation struct {
	situation
	pod NewPod
	// room is how many such pods fit, by node.
	room map[string]int
}

// makeRoomFor counts the requests of pods that were steered, and that the snapshot does not show.
func (s *podSituation) makeRoomFor(unplaced []decision.Steering) {
	promised := map[string]podfit.Amounts{}
	for _, earlier := range unplaced {
		if earlier.Apply && s.room[earlier.AskedNode] > 0 && s.snapshot.SteeredPod(earlier.ID, podName(earlier)) == nil {
			promised[earlier.AskedNode] = promised[earlier.AskedNode].Plus(earlier.Requests)
		}
	}
	for name, requests := range promised {
		s.room[name], _ = s.pod.Needs.Room(s.snapshot.Node(name).Offer, s.snapshot.Requested(name).Plus(requests))
	}
}

func (s *podSituation) decide(state decision.State) (store.Steered, error) {
	id, err := uuid.NewV7()
	if err != nil {
		return store.Steered{}, err
	}
	inputs := s.inputs(state)
	ordering, err := slots.Plan(inputs)
	if err != nil {
		return store.Steered{}, err
	}
	record := decision.Steering{
		ID: id.String(), Cluster: s.cluster, Namespace: s.pod.Home.Namespace, Pod: s.pod.Name, DecidedAt: s.now,
		Mode: state.Settings.Mode, Policy: inputs.Options.Policy, Requests: s.pod.Needs.Requests, Nodes: ordering.Nodes,
	}
	record.AskedNode, record.Reason = askedNode(inputs, ordering)
	record.Avoided = s.avoided(state, record.AskedNode)
	steered := store.Steered{Memory: state.Memory}
	if state.Settings.Mode != settings.Apply {
		record.Reason, steered.Memory.ShadowPodCredit = "the mode is "+string(state.Settings.Mode), ordering.Credit
	} else if record.Apply = record.AskedNode != "" || len(record.Avoided) > 0; record.AskedNode != "" {
		steered.Memory.PodCredit = ordering.Credit
		steered.Granted = []decision.Reservation{{Reservation: slots.Reservation{
			TaskManager: cmp.Or(s.pod.Name, record.ID), Node: record.AskedNode, Slots: s.pod.Slots, SlotCPU: inputs.Options.SlotCPU / scoring.Cores(s.pod.Slots),
		}}}
	}
	steered.Steering = record
	return steered, nil
}

// inputs have one stand-in TaskManager for each node, whose free slots are the pods that fit.
func (s *podSituation) inputs(state decision.State) slots.Request {
	inputs := slots.Request{Options: state.Settings.Options(), Jobs: []slots.Job{{ID: "pod", Slots: 1}}, Credit: state.Memory.PodCredit}
	if state.Settings.Mode == settings.Shadow {
		inputs.Credit = state.Memory.ShadowPodCredit
	}
	inputs.Options.SlotCPU = min(inputs.Options.SlotCPU*scoring.Cores(s.pod.Slots), cmp.Or(s.pod.CPULimit, slots.MaxSlotCPU), slots.MaxSlotCPU)
	inputs.Nodes = slices.DeleteFunc(nodesForPlan(s.nodes, state, s.now), func(node slots.Node) bool { return s.room[node.Name] == 0 })
	inputs.Nodes = forReplacement(inputs.Nodes, state.Move)

	projection := slots.Projection{Now: s.now, Activities: s.activities(decision.State{Settings: state.Settings}), Reservations: s.followUpAll(state.Reservations)}
	inputs, held := projection.Apply(inputs)
	// The cluster's own pods are in its credit, so they must not lower the scores too.
	own := map[string]scoring.Cores{}
	for i, reservation := range state.Reservations {
		if reservation.Cluster == s.cluster && reservation.Job == "" {
			own[reservation.Node] += scoring.Cores(held[i]) * reservation.SlotCPU
		}
	}
	inputs.Nodes = best(inputs.Nodes, inputs.Options)
	for i := range inputs.Nodes {
		node := &inputs.Nodes[i]
		node.Reserved = max(0, node.Reserved-own[node.Name])
		room := min(s.room[node.Name], slots.MaxSlots)
		inputs.TaskManagers = append(inputs.TaskManagers, slots.TaskManager{ID: node.Name, Node: node.Name, Slots: room, FreeSlots: room, Reserved: own[node.Name]})
	}
	return inputs
}

func best(nodes []slots.Node, options slots.Options) []slots.Node {
	byName := make(map[string]slots.Node, len(nodes))
	for _, node := range nodes {
		byName[node.Name] = node
	}
	rank := map[slots.State]int{slots.Open: 0, slots.Unknown: 1, slots.Gated: 2, slots.Unavailable: 3}
	assessments := slots.Assess(nodes, options)
	slices.SortStableFunc(assessments, func(a, b slots.Assessment) int { return cmp.Or(rank[a.State]-rank[b.State], cmp.Compare(b.P, a.P)) })
	var chosen []slots.Node
	for _, assessment := range assessments[:min(len(assessments), shortlist)] {
		chosen = append(chosen, byName[assessment.Name])
	}
	return chosen
}

func askedNode(inputs slots.Request, ordering slots.Ordering) (node, whyNone string) {
	switch usable := slices.DeleteFunc(slices.Clone(inputs.Nodes), func(n slots.Node) bool { return n.Unavailable != "" }); {
	case len(usable) == 0:
		return "", "no available node could run the pod"
	case !slices.ContainsFunc(usable, func(n slots.Node) bool { return n.Usage != nil }):
		return "", "no node has a valid reading"
	}
	return ordering.Jobs[0].Order[0], ""
}

// avoided are the nodes to stay off if the scheduler passes over the one asked for. In a large
// cluster it often does, as it looks at only a part of the nodes.
func (s *podSituation) avoided(state decision.State, asked string) []string {
	var barred, hot []string
	for _, node := range s.snapshot.Nodes {
		switch {
		case node.Offer == nil || node.Name == asked:
		case state.Quarantines.Of(node.Name, s.now) != nil, state.Move != nil && state.Move.From == node.Name:
			barred = append([]string{node.Name}, barred...)
		case node.Offer.Leaving():
			barred = append(barred, node.Name)
		case asked != "" && s.room[node.Name] > 0 && node.CPUShare(freshness(state.Settings, s.now)) >= state.Settings.HotThreshold:
			hot = append(hot, node.Name)
		}
	}
	all := slices.Concat(barred, hot)
	return all[:min(len(all), mostAvoided)]
}
