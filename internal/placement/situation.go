package placement

import (
	"cmp"
	"slices"
	"time"

	"slotwise/internal/decision"
	"slotwise/internal/fleet"
	"slotwise/internal/settings"
	"slotwise/internal/store"
	"slotwise/slots"
)

// situation is one request, set against one snapshot of the fleet.
type situation struct {
	snapshot *fleet.Snapshot
	cluster  string
	request  decision.Request
	// unprojected has the request's jobs and TaskManagers, and nothing else yet.
	unprojected slots.Request
	// locations are by TaskManager id.
	locations map[string]fleet.Location
	// nodes are the known ones that host a TaskManager of the request.
	nodes               []*fleet.Node
	now, slotsCountedAt time.Time
}

// locate maps the request's TaskManagers to nodes, and refuses bad input before any lock is taken.
func locate(snapshot *fleet.Snapshot, cluster string, request decision.Request) (*situation, error) {
	s := &situation{snapshot: snapshot, cluster: cluster, request: request, locations: make(map[string]fleet.Location, len(request.TaskManagers))}
	s.unprojected.Options = slots.DefaultOptions()
	s.unprojected.TaskManagers = make([]slots.TaskManager, 0, len(request.TaskManagers))
	listed := make(map[*fleet.Node]bool, len(request.TaskManagers))
	for _, tm := range request.TaskManagers {
		at := snapshot.Locate(tm.ID, tm.Host)
		s.locations[tm.ID] = at
		if node := snapshot.Node(at.Node); node != nil && !listed[node] {
			listed[node], s.nodes = true, append(s.nodes, node)
		}
		planned := slots.TaskManager{
			ID: tm.ID, Node: cmp.Or(at.Node, slots.UnmappedNode(cmp.Or(tm.Host, tm.ID))),
			Slots: tm.Slots, FreeSlots: tm.FreeSlots, Blocked: tm.Blocked,
		}
		if at.Pod != nil {
			planned.CPURequest, planned.CPULimit = at.Pod.CPURequest, at.Pod.CPULimit
		}
		s.unprojected.TaskManagers = append(s.unprojected.TaskManagers, planned)
	}
	for _, job := range request.Jobs {
		s.unprojected.Jobs = append(s.unprojected.Jobs, slots.Job{ID: job.ID, Slots: job.Slots})
	}
	return s, s.unprojected.Validate()
}

func (s *situation) setTime(now time.Time) { s.now, s.slotsCountedAt = now, now }

func (s *situation) question() store.Question {
	question := store.Question{Cluster: s.cluster, Nodes: namesOf(s.nodes)}
	for _, job := range s.request.Jobs {
		question.JobNames = append(question.JobNames, job.Name)
	}
	return question
}

// inputs are what the policy sees. held is how many slots each of the state's reservations keeps.
func (s *situation) inputs(state decision.State) (inputs slots.Request, held []int) {
	inputs = s.unprojected
	inputs.Jobs = slices.Clone(inputs.Jobs)
	inputs.Options, inputs.Credit = state.Settings.Options(), state.Memory.Credit
	if state.Settings.Mode == settings.Shadow {
		inputs.Credit = state.Memory.ShadowCredit
	}
	for i, job := range s.request.Jobs {
		options := state.Settings.OptionsFor(job.Name, state.LearnedSlotCPU[job.Name])
		if options.Withhold = job.WaitedMillis != nil && state.Settings.Withholds(*job.WaitedMillis); options != inputs.Options {
			inputs.Jobs[i].Options = &options
		}
	}
	inputs.Nodes = append(nodesForPlan(s.nodes, state, s.now), s.quarantinedHosts(state)...)
	followMove(&inputs, state.Move)
	followBackups(&inputs, state.Backups)
	projection := slots.Projection{Now: s.now, Cluster: s.cluster, Activities: s.activities(state), Reservations: s.followUpAll(state.Reservations)}
	return projection.Apply(inputs)
}

func namesOf(nodes []*fleet.Node) []string {
	names := make([]string, len(nodes))
	for i, node := range nodes {
		names[i] = node.Name
	}
	return names
}

func nodesForPlan(known []*fleet.Node, state decision.State, now time.Time) []slots.Node {
	nodes := make([]slots.Node, len(known))
	for i, node := range known {
		nodes[i] = node.ForPlan(freshness(state.Settings, now))
		nodes[i].BenchmarkSeconds = state.Benchmarks[node.Name]
		if quarantine := state.Quarantines.Of(node.Name, now); quarantine != nil {
			nodes[i].Unavailable = quarantined(quarantine)
		}
	}
	return nodes
}

func quarantined(q *decision.Quarantine) string { return "quarantined: " + q.Reason }

// quarantinedHosts lets a quarantine hold by a TaskManager's host, where no source knows the node.
func (s *situation) quarantinedHosts(state decision.State) (nodes []slots.Node) {
	listed := map[string]bool{}
	for i, tm := range s.request.TaskManagers {
		name := s.unprojected.TaskManagers[i].Node
		quarantine := state.Quarantines.Of(cmp.Or(s.locations[tm.ID].Node, tm.Host), s.now)
		if quarantine != nil && s.snapshot.Node(name) == nil && !listed[name] {
			listed[name], nodes = true, append(nodes, slots.Node{Name: name, Unavailable: quarantined(quarantine)})
		}
	}
	return nodes
}

// policyOf names the policy of the request's jobs, or the cluster's if they differ.
func policyOf(inputs slots.Request) string {
	var names []string
	for _, job := range inputs.Jobs {
		names = append(names, inputs.OptionsOf(job).Policy)
	}
	if names = slices.Compact(names); len(names) == 1 {
		return names[0]
	}
	return inputs.Options.Policy
}

func freshness(current settings.Settings, now time.Time) fleet.Freshness {
	return fleet.Freshness{Now: now, MaxAge: current.MaxReadingAge()}
}
