package status

import (
	"cmp"
	"context"

	"slotwise/internal/protocol"
	"slotwise/scoring"
	"slotwise/slots"
)

const noTaskManager = "the cluster has no TaskManager"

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
	seen, err := s.lastSeen(ctx, cluster, protocol.Job{Name: trials[0].JobName, Slots: trials[0].Slots})
	for i := 0; i < len(trials) && err == nil; i++ {
		previews[i], err = seen.preview(trials[i])
	}
	return previews, err
}

func (l lastSeen) preview(trial Trial) (Preview, error) {
	inputs, _ := l.Inputs(l.request)
	inputs.Options = inputs.OptionsOf(inputs.Jobs[0])
	inputs.Jobs[0].Options = nil
	inputs.Options.Policy = cmp.Or(trial.Policy, inputs.Options.Policy)
	if trial.Delta != nil {
		inputs.Options.Delta = *trial.Delta
	}
	ordering, err := slots.Plan(inputs)
	if err != nil {
		return Preview{}, err
	}
	if len(inputs.TaskManagers) == 0 {
		ordering.Declined = noTaskManager
	}
	reason := l.Settings().WhyNotApplied(l.State().ClusterState.LoadBalanceMode, ordering)
	return Preview{
		Policy: inputs.Options.Policy, Delta: inputs.Options.Delta, SlotCPU: inputs.Options.SlotCPU, Apply: reason == "", Reason: reason,
		Order: ordering.Jobs[0].Order, Jobs: ordering.Jobs, Nodes: ordering.Nodes,
	}, nil
}
