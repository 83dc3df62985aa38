package diagnosis_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"slotwise/internal/diagnosis"
	"slotwise/internal/fleet"
)

type cpuShares map[string]float64

func (c cpuShares) CPUShare(node string) float64 { return c[node] }
func (c cpuShares) IsHot(node string) bool       { return node == "hot" }
func (c cpuShares) Freshness() fleet.Freshness   { return fleet.Freshness{} }

func TestVerdicts(t *testing.T) {
	usual := fleet.Subtask{Index: 1, Node: "cool", Busy: 0.2, RecordsPerSecond: 100}
	for name, test := range map[string]struct {
		subtasks []fleet.Subtask
		want     diagnosis.Verdict
	}{
		"no figures":                   {nil, diagnosis.Unknown},
		"a hot node that does no harm": {[]fleet.Subtask{{Node: "hot", Busy: 0.6, RecordsPerSecond: 100}, usual}, diagnosis.KeepingUp},
		"slow on a hot node":           {[]fleet.Subtask{{Node: "hot", Busy: 1, RecordsPerSecond: 100}, usual}, diagnosis.HotNode},
		"slower than it was, alone":    {[]fleet.Subtask{{Node: "hot", Busy: 1, RecordsPerSecond: 100, BestEffort: 0.002}}, diagnosis.HotNode},
		"skewed, on a hot node":        {[]fleet.Subtask{{Node: "hot", Busy: 1, RecordsPerSecond: 1000}, usual}, diagnosis.Skew},
		"slow on a cool node":          {[]fleet.Subtask{{Node: "other", Busy: 1, RecordsPerSecond: 100}, usual}, diagnosis.SlowOperator},
		"as slow everywhere": {
			[]fleet.Subtask{{Node: "hot", Busy: 1, RecordsPerSecond: 20}, {Index: 1, Node: "cool", Busy: 1, RecordsPerSecond: 20}},
			diagnosis.SlowOperator,
		},
	} {
		t.Run(name, func(t *testing.T) {
			found := diagnosis.Of([]fleet.Vertex{{Name: "Sink", Subtasks: test.subtasks}}, cpuShares{"hot": 0.97, "cool": 0.2})
			require.Equal(t, test.want, found.Verdict, found.Summary)
		})
	}
}

func TestBackPressureOnAHotNodeIsPutDownToTheOperatorDownstream(t *testing.T) {
	found := diagnosis.Of([]fleet.Vertex{
		{Name: "Source", Subtasks: []fleet.Subtask{{Node: "hot", Busy: 0.1, BackPressured: 0.9, RecordsPerSecond: 10}}},
		{Name: "Sink", Subtasks: []fleet.Subtask{{Node: "cool", Busy: 0.85, RecordsPerSecond: 10}}},
	}, cpuShares{"hot": 1})
	require.Equal(t, []any{diagnosis.SlowOperator, "Sink", 0.9}, []any{found.Verdict, found.Evidence.Vertex, found.Evidence.MostBackPressured})
}
