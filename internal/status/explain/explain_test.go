package explain_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"slotwise/internal/protocol"
	"slotwise/internal/record"
	"slotwise/internal/status/explain"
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
			require.Equal(t, test.want, explain.Compare(d).Verdict)
		})
	}
}
