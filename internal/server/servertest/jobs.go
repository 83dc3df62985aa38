package servertest

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"slotwise/flinkapi"
	"slotwise/internal/fleet"
	"slotwise/internal/plan"
	"slotwise/internal/protocol"
	"slotwise/internal/record"
	"slotwise/internal/status"
	"slotwise/internal/status/report"
	"slotwise/scoring"
)

// DrawnJob has subtasks of two vertices in the slots of some TaskManagers, which are named like their nodes.
type DrawnJob struct {
	ID, Name string
	// SlotsOn has the node of each slot. Heavy are the slots with a subtask of the heavy vertex, and HeavyCPU what that uses.
	SlotsOn  []string
	Heavy    []int
	HeavyCPU float64
	// SlowOn is a node on which the subtasks wait for a core.
	SlowOn string
}

func (j DrawnJob) figures(now time.Time, jvmCPU map[string]scoring.Cores) fleet.JobFigures {
	vertex := func(id string, onCPU float64, positions []int) fleet.Vertex {
		described := fleet.Vertex{ID: id, Name: id, IsSource: id == "light", Parallelism: len(positions)}
		for i, position := range positions {
			node, busy := j.SlotsOn[position], onCPU
			if id == "heavy" && node == j.SlowOn {
				busy = 1
			}
			described.Subtasks = append(described.Subtasks, fleet.Subtask{
				Index: i, TaskManager: node, Busy: busy, BackPressured: 1 - busy, Thread: &fleet.ThreadTime{OnCPU: onCPU, Waiting: busy - onCPU},
				RecordsPerSecond: 100, UsualRecordsPerSecond: 100, AgeSeconds: 3600,
			})
			jvmCPU[node] += scoring.Cores(onCPU)
		}
		return described
	}
	all := make([]int, len(j.SlotsOn))
	for i := range all {
		all[i] = i
	}
	return fleet.JobFigures{At: now, JVMCPU: jvmCPU, Vertices: []fleet.Vertex{vertex("light", 0.02, all), vertex("heavy", j.HeavyCPU, j.Heavy)}}
}

// RunJobs polls, learns and surveys for six minutes. A node on which a job is slow is full.
func (r *Rig) RunJobs(others []scoring.Cores, jobs ...DrawnJob) {
	r.DescribeNodes(nil)
	r.Builder.Add(Source(fleet.Flink, "prod"), fleet.Report{})
	for range 12 {
		r.Wait(30 * time.Second)
		polled := &fleet.FlinkReport{SlotsByJob: map[string]map[string]int{}, Figures: map[string]fleet.JobFigures{}}
		jvmCPU, inUse, cores := map[string]scoring.Cores{}, map[string]int{}, slices.Clone(others)
		checkIn := protocol.CheckIn{Instance: "jm"}
		for _, job := range jobs {
			polled.Jobs = append(polled.Jobs, flinkapi.Job{ID: job.ID, Name: job.Name, State: "RUNNING", Tasks: flinkapi.TaskCounts{Total: 1, Running: 1}})
			polled.Figures[job.ID] = job.figures(r.Now, jvmCPU)
			checkIn.Jobs = append(checkIn.Jobs, protocol.Inspection{ID: job.ID, TakesAssignments: true})
			for _, node := range job.SlotsOn {
				inUse[node]++
				polled.SlotsByJob[node] = map[string]int{job.ID: inUse[node]}
			}
			cores[slices.Index(r.Nodes, job.SlowOn)] = 4
		}
		for i, node := range r.Nodes {
			polled.TaskManagers = append(polled.TaskManagers, TaskManagerOn(node, 3, 3-inUse[node]))
			cores[i] = min(4, cores[i]+jvmCPU[node])
		}
		r.Read(cores...)
		r.Record(Source(fleet.Flink, "prod"), fleet.Report{Flink: polled})
		r.Learn()
		require.NoError(r.T, r.Stages.Mover.Survey(r.T.Context()))
		Decode[any](r, r.Call(http.MethodPost, "/api/v1/clusters/prod/check-ins", checkIn))
	}
}

func TestTheReportTheJobsRouteAndAMoveAgree(t *testing.T) {
	random := rand.New(rand.NewPCG(30, 1))
	proposed := map[plan.Kind]int{}
	for round := range 20 {
		t.Run(fmt.Sprint("fleet ", round), func(t *testing.T) {
			r := NewRig(t, []string{"n0", "n1", "n2", "n3", "n4"}[:2+random.IntN(4)]...)
			job := DrawnJob{ID: "job", Name: "stream", HeavyCPU: 0.1 + 0.3*random.Float64(), SlowOn: "n0"}
			var others []scoring.Cores
			for i, node := range r.Nodes {
				others = append(others, scoring.Cores(3.5*random.Float64()))
				job.SlotsOn = append(job.SlotsOn, slices.Repeat([]string{node}, max(random.IntN(4), 2-i))...)
			}
			job.Heavy = random.Perm(len(job.SlotsOn) - 1)[:1+random.IntN(len(job.SlotsOn)-1)]
			for i := range job.Heavy {
				job.Heavy[i]++
			}
			job.Heavy = append(job.Heavy, 0)
			r.RunJobs(others, job)
			all := Get[struct{ Moves []record.Move }](r, "/api/v1/moves").Moves

			// Each is asked on a replica of its own, so that none shows another's plan.
			r.StartReplica(time.Minute)
			reported := Get[report.Report](r, "/api/v1/report").Jobs[0]
			r.StartReplica(time.Minute)
			described := Get[status.JobLayout](r, "/api/v1/clusters/prod/jobs/job")
			require.Equal(t, reported.Prediction, described.Prediction)
			option := reported.Option
			isProposed := len(all) > 0 && all[0].State == record.MoveProposed
			require.Equal(t, option != nil && !option.WhyNot.Exists(), isProposed, "%+v", all)
			if !isProposed {
				return
			}
			proposed[option.Kind]++
			require.Equal(t, []any{reported.SpeedUp, option.To, option.Placement}, []any{all[0].SpeedUp, all[0].To, all[0].Placement})
			page := r.Call(http.MethodGet, "/job?cluster=prod&id=job", nil).Body.String()
			require.Contains(t, page, fmt.Sprintf("%.2f×", reported.SpeedUp))
			for _, placed := range option.Placement {
				row := regexp.MustCompile(`(?s)<tr id="tm-` + placed.TaskManager + `">.*?</tr>`).FindString(page)
				require.Equal(t, placed.Subtasks, strings.Count(strings.Split(row, "<svg")[2], "<rect"), placed.TaskManager)
			}
		})
	}
	require.Positive(t, proposed[plan.Rebalance])
	require.Positive(t, proposed[plan.FreeSlots])
}

// LayoutWith is the job of a later deployment.
func LayoutWith(heavy ...int) protocol.Layout {
	return protocol.Layout{
		Job: "job", JobName: "stream",
		Slots:    []protocol.LayoutSlot{{TaskManager: "a"}, {TaskManager: "a"}, {TaskManager: "b"}, {TaskManager: "b"}},
		Vertices: []protocol.LayoutVertex{{ID: "light", Slots: []int{0, 1, 2, 3}}, {ID: "heavy", KeyGroups: 128, Slots: heavy}},
	}
}
