package record_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"slotwise/internal/protocol"
	"slotwise/internal/record"
	"slotwise/scoring"
	"slotwise/slots"
)

func TestAComparisonGoesByWhatATaskManagerCanGet(t *testing.T) {
	for name, test := range map[string]struct {
		request, limit, othersOnSmall scoring.Cores
		want                          string
	}{
		"a large node helps a TaskManager with no limit": {othersOnSmall: 3.5, want: "better"},
		"a limit keeps it from using the large node":     {request: 1, limit: 1, want: "worse"},
		"a request keeps its CPU on a full node":         {request: 1, othersOnSmall: 4, want: "equal"},
	} {
		t.Run(name, func(t *testing.T) {
			var d record.Decision
			d.Jobs = []slots.JobOrder{{Order: []string{"large", "large"}}}
			d.Request.Jobs = []protocol.Job{{FlinkOrder: []string{"small", "large"}}}
			d.Inputs = slots.Request{Options: slots.DefaultOptions(), Jobs: []slots.Job{{Slots: 2}}, Nodes: []slots.Node{
				{Name: "small", Allocatable: scoring.Resources{CPU: 4}, Usage: &scoring.Resources{CPU: test.othersOnSmall}},
				{Name: "large", Allocatable: scoring.Resources{CPU: 32}, Usage: &scoring.Resources{}},
			}}
			for _, node := range d.Inputs.Nodes {
				tm := slots.TaskManager{ID: node.Name, Node: node.Name, Slots: 2, FreeSlots: 2, CPURequest: test.request, CPULimit: test.limit}
				d.Inputs.TaskManagers = append(d.Inputs.TaskManagers, tm)
			}
			require.Equal(t, test.want, d.Compare().Verdict)
		})
	}
}

func TestMoreSlotsThanALimitFeedsAreWorseAndEachPolicyHasItsFigure(t *testing.T) {
	var d record.Decision
	d.Inputs = slots.Request{Options: slots.DefaultOptions(), Jobs: []slots.Job{{ID: "job", Slots: 4}}}
	d.Inputs.Options.SlotCPU = 2
	for name, used := range map[string]scoring.Cores{"idle": 1, "busy": 14} {
		size := scoring.Resources{CPU: 20, Memory: 1 << 30}
		d.Inputs.Nodes = append(d.Inputs.Nodes, slots.Node{Name: name, Allocatable: size, Usage: &scoring.Resources{CPU: used}})
		d.Inputs.TaskManagers = append(d.Inputs.TaskManagers, slots.TaskManager{ID: name, Node: name, Slots: 4, FreeSlots: 4, CPULimit: 4})
	}
	d.Request.Jobs = []protocol.Job{{ID: "job", FlinkOrder: []string{"idle", "idle", "busy", "busy"}}}
	d.Jobs = []slots.JobOrder{{ID: "job", Order: []string{"idle", "idle", "idle", "busy"}}}
	require.Equal(t, "worse", d.Compare().Verdict)
	require.InDelta(t, 4.0/6, d.Compare().SpeedUp, 0.001)

	for policy, first := range map[string]float64{slots.FSACE: 2 * 0.734, slots.Headroom: 0.5, slots.PSO: 0.5, slots.LeastLoad: 0.01} {
		d.Inputs.Options.Policy = policy
		_, explained, err := slots.Explain(d.Inputs)
		require.NoError(t, err)
		require.InDelta(t, first, explained.Standings["idle"].First, 0.02, policy)
		require.NotEqual(t, explained.Standings["idle"].First, explained.Standings["idle"].Next, policy)
	}
}
