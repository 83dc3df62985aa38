package placement

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"slotwise/internal/decision"
	"slotwise/internal/fleet"
	"slotwise/internal/store"
	"slotwise/scoring"
	"slotwise/slots"
)

// Trial is a request that nobody made. Delta and Policy stand in for the settings where given.
type Trial struct {
	Slots int
	// JobName brings in that name's settings and learned slot CPU.
	JobName string
	Delta   *float64
	Policy  string
}

// Preview is what the hook would be told.
type Preview struct {
	Policy  string             `json:"policy"`
	Delta   float64            `json:"delta"`
	SlotCPU scoring.Cores      `json:"slotCpu"`
	Apply   bool               `json:"apply"`
	Reason  string             `json:"reason,omitempty" doc:"Why apply is false"`
	Order   []string           `json:"order"`
	Jobs    []slots.JobOrder   `json:"jobs" doc:"The order again, in the form that the hook gets"`
	Nodes   []slots.NodeResult `json:"nodes"`
}

// Preview plans with no side effect. It returns [store.ErrNotFound] for an unknown cluster.
func (s *Service) Preview(ctx context.Context, cluster string, trial Trial) (Preview, error) {
	previews, err := s.Previews(ctx, cluster, trial)
	return previews[0], err
}

// Previews plans trials of one job on the same readings, so that they differ by their settings alone.
func (s *Service) Previews(ctx context.Context, cluster string, trials ...Trial) ([]Preview, error) {
	previews := make([]Preview, len(trials))
	situation, state, err := s.lastSeen(ctx, cluster, decision.Job{Name: trials[0].JobName, Slots: trials[0].Slots})
	for i := 0; i < len(trials) && err == nil; i++ {
		previews[i], err = situation.preview(state, trials[i])
	}
	return previews, err
}

func (s *situation) preview(state decision.State, trial Trial) (Preview, error) {
	inputs, _ := s.inputs(state)
	inputs.Options, inputs.Jobs[0].Options = inputs.OptionsOf(inputs.Jobs[0]), nil
	inputs.Options.Policy = cmp.Or(trial.Policy, inputs.Options.Policy)
	if trial.Delta != nil {
		inputs.Options.Delta = *trial.Delta
	}
	ordering, err := slots.Plan(inputs)
	if err != nil {
		return Preview{}, err
	}
	reason := whyNotApplied(state.Settings, s.request.LoadBalanceMode, ordering)
	return Preview{
		Policy: inputs.Options.Policy, Delta: inputs.Options.Delta, SlotCPU: inputs.Options.SlotCPU, Apply: reason == "", Reason: reason,
		Order: ordering.Jobs[0].Order, Jobs: ordering.Jobs, Nodes: ordering.Nodes,
	}, nil
}

// lastSeen makes up a request from the cluster's last poll, or else from its hook's last call.
func (s *Service) lastSeen(ctx context.Context, cluster string, job decision.Job) (*situation, decision.State, error) {
	snapshot, now := s.Snapshot(), s.Now()
	memory, err := s.Store.Memory(ctx, cluster)
	if errors.Is(err, store.ErrNotFound) && slices.Contains(configuredClusters(snapshot), cluster) {
		err = nil
	}
	if err != nil {
		return nil, decision.State{}, err
	}

	job.ID, job.WaitedMillis = "preview", new(int64)
	request := decision.Request{LoadBalanceMode: memory.LoadBalanceMode, Jobs: []decision.Job{job}}
	countedAt := now
	if polled := snapshot.Clusters[cluster]; polled != nil {
		countedAt = polled.PolledAt
		for _, tm := range polled.TaskManagers {
			request.TaskManagers = append(request.TaskManagers,
				decision.TaskManager{ID: tm.ID, Host: tm.Host, Slots: tm.Slots, FreeSlots: tm.Slots - tm.Occupancy.Latest()})
		}
	} else {
		for _, tm := range memory.TaskManagers {
			request.TaskManagers = append(request.TaskManagers, tm.TaskManager)
		}
	}
	situation, err := locate(snapshot, cluster, request)
	if err != nil {
		return nil, decision.State{}, err
	}
	situation.now, situation.slotsCountedAt = now, countedAt
	state, err := s.Store.State(ctx, situation.question())
	return situation, state, err
}

func configuredClusters(snapshot *fleet.Snapshot) []string {
	var names []string
	for _, source := range snapshot.Sources {
		if source.Kind == fleet.Flink {
			names = append(names, source.Name)
		}
	}
	return names
}
