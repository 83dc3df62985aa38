package cli

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/resource"

	"slotwise/internal/status/snapshotfile"
	"slotwise/slots/subtasks"
)

func assigned(t *testing.T, snapshot, job string) (assignment subtasks.Assignment) {
	t.Helper()
	r := slotwise(t, nil, "plan", "--json", "--snapshot", writeFile(t, snapshot), "--job", writeFile(t, job))
	require.Zero(t, r.status, r.stderr)
	require.NoError(t, json.Unmarshal([]byte(r.stdout), &assignment))
	return assignment
}

func cores(text string) float64 { return new(resource.MustParse(text)).AsApproximateFloat64() }

// The vectors' optima are proven. Their parallelisms and mean CPU are from the query profiles of CAPSys
// (Wang, Huang, Wang, Kalavri and Matta, EuroSys '25, Apache-2.0), and the rest is made up.
func TestSubtasksArePlacedWithinThreePercentOfTheOptimum(t *testing.T) {
	content, err := os.ReadFile("testdata/vectors/subtasks.json")
	require.NoError(t, err)
	var vectors []struct {
		Name           string
		LeastWorstLoad float64
		Snapshot, Job  json.RawMessage
	}
	require.NoError(t, json.Unmarshal(content, &vectors))
	require.NotEmpty(t, vectors)
	for _, v := range vectors {
		t.Run(v.Name, func(t *testing.T) {
			t.Parallel()
			assignment := assigned(t, string(v.Snapshot), string(v.Job))
			worst := worstLoadOf(t, assignment, v.Snapshot, v.Job)
			t.Logf("%.4f times the optimum", worst/v.LeastWorstLoad)
			require.InEpsilon(t, v.LeastWorstLoad, worst, 0.03)
			require.InEpsilon(t, worst, assignment.WorstLoad, 1e-6)
		})
	}
}

// worstLoadOf is demand over limit, without the planner's model.
func worstLoadOf(t *testing.T, assignment subtasks.Assignment, snapshot, job json.RawMessage) (worst float64) {
	var cluster snapshotfile.File
	var graph struct {
		Vertices []struct {
			ID  string
			CPU []string
		}
	}
	require.NoError(t, json.Unmarshal(snapshot, &cluster))
	require.NoError(t, json.Unmarshal(job, &graph))
	cpu := map[string][]string{}
	for _, vertex := range graph.Vertices {
		cpu[vertex.ID] = vertex.CPU
	}
	demands := map[string]float64{}
	for _, slot := range assignment.Slots {
		for _, subtask := range slot.Subtasks {
			demands[slot.TaskManager] += cores(cpu[subtask.Vertex][subtask.Index])
		}
	}
	for _, tm := range cluster.TaskManagers {
		worst = max(worst, demands[tm.ID]/cores(tm.CPULimit))
	}
	return worst
}

func TestAJobFileAsPeopleTypeItGivesTheSamePlan(t *testing.T) {
	clean := assigned(t, typedSnapshot, `{"vertices": [{"id": "1", "cpu": ["200m", "1"]}, {"id": "b", "cpu": ["500m"]}]}`)
	typed := "\ufeff# a job\r\nvertices:\r\n- id: 1\r\n  cpu: [0.2, ' 1 ']\r\n  localState: [~, tm]\r\n- {id: b, cpu: [.5], sharingGroup: default}\r\n"
	require.Equal(t, clean, assigned(t, typedSnapshot, typed))
	require.Len(t, clean.Slots, 2)
}

func TestABadJobFileIsRefusedByItsField(t *testing.T) {
	for job, wanted := range map[string]string{
		``:                                                 "vertices: must have from 1",
		`vertices: [{cpu: [1]}]`:                           "vertices[0].id",
		`vertices: [{id: a}]`:                              "vertices[0].cpu: must have one amount",
		`vertices: [{id: a, cpu: [1, much]}]`:              `vertices[0].cpu[1]: "much" is not`,
		`vertices: [{id: a, cpu: [1, ~, 1]}]`:              "vertices[0].cpu[1]: is missing",
		`vertices: [{id: a, cpu: [-1]}]`:                   "vertices[0].cpu[0]: must be from 0",
		`vertices: [{id: a, cpu: 200m}]`:                   "vertices[0].cpu: must be a list",
		`vertices: [{id: a, cpus: [1]}]`:                   "field cpus not found",
		`vertices: [{id: a, cpu: [1]}, {id: a, cpu: [1]}]`: "vertices[1].id: \"a\" is a duplicate",
		`vertices: [{id: a, cpu: [1], forwardFrom: [z]}]`:  "vertices[0].forwardFrom[0]: \"z\" is not a vertex",
		`vertices: [{id: a, cpu: [1]}, {id: b, cpu: [1, 1], forwardFrom: [a]}]`:                           "vertices[1].forwardFrom[0]: \"a\" has 1 subtasks",
		`vertices: [{id: a, cpu: [1, 1], localState: [tm]}]`:                                              "vertices[0].localState: has 1",
		`vertices: [{id: a, cpu: [1], coLocation: c}, {id: b, cpu: [1], coLocation: c, sharingGroup: g}]`: "vertices[1].coLocation",
	} {
		r := slotwise(t, nil, "plan", "--snapshot", writeFile(t, typedSnapshot), "--job", writeFile(t, job))
		require.Equal(t, 2, r.status, job)
		require.Contains(t, r.stderr, wanted)
	}
}

func TestAPlanOfSubtasksIsATableOrAReason(t *testing.T) {
	printed := func(job string) string {
		return slotwise(t, nil, "plan", "--snapshot", writeFile(t, typedSnapshot), "--job", writeFile(t, job)).stdout
	}
	require.Regexp(t, `tm +1.750 +0.500 +0.500 +\[a#0\] \[a#1\]`, printed(`vertices: [{id: a, cpu: [1, 750m]}]`))
	require.NotContains(t, printed(`vertices: [{id: "\e[2J", cpu: [1]}]`), "\x1b")
	require.Equal(t, "Flink decides: the job needs 4 slots, and 3 are free.\n", printed(`vertices: [{id: a, cpu: [1, 1, 1, 1]}]`))
}
