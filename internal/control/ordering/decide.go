package ordering

import (
	"cmp"
	"slices"
	"time"

	"github.com/google/uuid"

	"slotwise/internal/capacity"
	"slotwise/internal/fleet"
	"slotwise/internal/protocol"
	"slotwise/internal/record"
	"slotwise/internal/settings"
	"slotwise/slots"
)

// decide plans the request from a state.
func (c *call) decide(views *capacity.Views, state record.State) (change record.Change, err error) {
	c.view, err = views.With(c.request.Snapshot, c.caller.Cluster, state)
	if err != nil {
		return change, err
	}
	id, err := uuid.NewV7()
	if err != nil {
		return change, err
	}
	history := state.ClusterState.Occupancies()
	c.lastJoinedAt = c.findLastJoin(history)
	inputs, held := c.view.Inputs(c.request)
	c.awaitCoolTaskManagers(&inputs)
	if c.view.Settings().StandsAside(c.request.LoadBalanceMode) != "" {
		for i := range inputs.Jobs {
			inputs.Jobs[i].Slots = 0
		}
	}
	ordering, steps, err := slots.Explain(inputs)
	if err != nil {
		return change, err
	}
	reason := c.view.Settings().WhyNotApplied(c.request.LoadBalanceMode, ordering)
	answer := protocol.Answer{DecisionID: id.String(), Policy: policyOf(inputs), Apply: reason == "", Reason: reason, Jobs: ordering.Jobs}

	change = record.Change{ClusterState: c.remember(answer, history), IsOnKubernetes: c.caller.IsOnKubernetes}
	change.Decision = record.Decision{
		Summary: record.Summary{
			Answer: answer, Cluster: c.view.Cluster(), RequestID: c.request.RequestID, DecidedAt: c.view.Now(), Mode: c.view.Settings().Mode,
		},
		Evidence: record.Evidence{Request: c.request.Request, Inputs: inputs, Nodes: ordering.Nodes},
	}
	change.Decision.Explanation = record.Explanation{Steps: steps, Comparison: change.Decision.Compare()}
	switch {
	case answer.Apply:
		change.ClusterState.Credit = ordering.Credit
		change.Granted = c.reserve(inputs, ordering)
		change.Shrunk = shrunk(state.Reservations, held)
	case c.view.Settings().Mode == settings.Shadow:
		change.ClusterState.ShadowCredit = ordering.Credit
	}
	return change, nil
}

// policyOf names the policy of the request's jobs, or the cluster's if they differ.
func policyOf(inputs slots.Request) string {
	var names []string
	for _, job := range inputs.Jobs {
		names = append(names, inputs.OptionsOf(job).Policy)
	}
	if len(slices.Compact(names)) == 1 {
		return names[0]
	}
	return inputs.Options.Policy
}

// reserve makes one reservation for each job and TaskManager of an ordering.
func (c *call) reserve(inputs slots.Request, ordering slots.Ordering) []record.Reservation {
	var granted []record.Reservation
	doubted := c.doubtedTaskManagers()
	for i, job := range ordering.Jobs {
		slotCPU := inputs.OptionsOf(inputs.Jobs[i]).SlotCPU
		indexOf := map[string]int{}
		for _, id := range job.Order {
			at := c.request.Locations[id]
			if at.Node == "" {
				continue
			}
			if _, isListed := indexOf[id]; !isListed {
				indexOf[id] = len(granted)
				reservation := slots.Reservation{TaskManager: id, Node: at.Node, SlotCPU: slotCPU}
				if at.Pod != nil {
					reservation.IsInPod, reservation.CPURequest, reservation.CPULimit = true, at.Pod.CPURequest, at.Pod.CPULimit
				}
				granted = append(granted, record.Reservation{Job: job.ID, Reservation: reservation, IsPrivate: doubted[id]})
			}
			granted[indexOf[id]].Slots++
		}
	}
	return granted
}

// doubtedTaskManagers are those that only a confined hook speaks of, or to which it gives more slots
// than the cluster's poll does. Reservations on them must not turn other clusters away from a node.
func (c *call) doubtedTaskManagers() map[string]bool {
	if !c.caller.IsConfined {
		return nil
	}
	doubted := make(map[string]bool, len(c.request.TaskManagers))
	for _, tm := range c.request.TaskManagers {
		at := c.request.Locations[tm.ID]
		doubted[tm.ID] = !c.view.PollShows(tm, at.Node) || (c.caller.IsOnKubernetes && at.Pod == nil)
	}
	return doubted
}

// believedTaskManagers bound what a team's hook can have stored: one for each pod, and a few that the watch does not show.
func (c *call) believedTaskManagers() (believed []protocol.TaskManager) {
	const maxWithoutPod = 50
	if !c.caller.IsOnKubernetes || len(c.request.TaskManagers) <= maxWithoutPod {
		return c.request.TaskManagers
	}
	isTaken := map[*fleet.Pod]bool{nil: true}
	withoutPod := 0
	for _, tm := range c.request.TaskManagers {
		pod := c.request.Locations[tm.ID].Pod
		if isTaken[pod] {
			withoutPod++
		}
		if !isTaken[pod] || withoutPod <= maxWithoutPod {
			believed = append(believed, tm)
		}
		isTaken[pod] = true
	}
	return believed
}

// shrunk lists the reservations that hold fewer slots than are stored.
func shrunk(reservations []record.Reservation, held []int) []record.Reservation {
	var changed []record.Reservation
	for i, reservation := range reservations {
		if held[i] < reservation.Slots {
			reservation.Slots = held[i]
			changed = append(changed, reservation)
		}
	}
	return changed
}

// remember notes the request's TaskManagers as they will be once Flink has acted on the answer.
func (c *call) remember(answer protocol.Answer, history map[string]fleet.Occupancy) record.ClusterState {
	taken := map[string]int{}
	for i, job := range c.request.Jobs {
		order := job.FlinkOrder
		if answer.Apply {
			order = answer.Jobs[i].Order
		}
		for _, id := range order {
			taken[id]++
		}
	}
	state := c.view.State().ClusterState
	state.Choices.Requests++
	if !hasChoice(c.request.Bare) {
		state.Choices.WithoutChoice++
	}
	state.LastJoinedAt = c.lastJoinedAt
	state.LoadBalanceMode = c.request.LoadBalanceMode
	believed := c.believedTaskManagers()
	state.TaskManagers = make([]record.RememberedTaskManager, len(believed))
	for i, tm := range believed {
		before := history[tm.ID].From(c.historyNeededFrom(tm)).With(c.view.Now(), tm.Slots-tm.FreeSlots)
		tm.FreeSlots = max(0, tm.FreeSlots-taken[tm.ID])
		after := before.With(c.view.Now(), tm.Slots-tm.FreeSlots)
		state.TaskManagers[i] = record.RememberedTaskManager{TaskManager: tm, Occupancy: after.Condensed()}
	}
	return state
}

// historyNeededFrom keeps a busy cluster's state small. Later readings and polls look no further back.
func (c *call) historyNeededFrom(tm protocol.TaskManager) time.Time {
	if cluster := c.view.Polled(); cluster != nil {
		return cluster.PolledAt
	}
	if node := c.view.Snapshot().Node(c.request.Locations[tm.ID].Node); node != nil && node.Reading != nil {
		return node.Reading.Start()
	}
	return time.Time{}
}

// hasChoice reports whether two orderings of the request could load the nodes differently.
func hasChoice(request slots.Request) bool {
	spare := 0
	firstNode, hasSecondNode := "", false
	for _, tm := range request.TaskManagers {
		if tm.FreeSlots > 0 && !tm.Blocked {
			spare += tm.FreeSlots
			firstNode = cmp.Or(firstNode, tm.Node)
			hasSecondNode = hasSecondNode || tm.Node != firstNode
		}
	}
	for _, job := range request.Jobs {
		spare -= job.Slots
	}
	return spare > 0 && hasSecondNode
}
