package server_test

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

// drawnJob has subtasks of two vertices in the slots of some TaskManagers, which are named like their nodes.
type drawnJob struct {
	id, name string
	// slotsOn has the node of each slot. heavy are the slots with a subtask of the heavy vertex, and heavyCPU what that uses.
	slotsOn  []string
	heavy    []int
	heavyCPU float64
	// slowOn is a node on which the subtasks wait for a core.
	slowOn string
}

func (j drawnJob) figures(now time.Time, jvmCPU map[string]scoring.Cores) fleet.JobFigures {
	vertex := func(id string, onCPU float64, positions []int) fleet.Vertex {
		described := fleet.Vertex{ID: id, Name: id, IsSource: id == "light", Parallelism: len(positions)}
		for i, position := range positions {
			node, busy := j.slotsOn[position], onCPU
			if id == "heavy" && node == j.slowOn {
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
	all := make([]int, len(j.slotsOn))
	for i := range all {
		all[i] = i
	}
	return fleet.JobFigures{At: now, JVMCPU: jvmCPU, Vertices: []fleet.Vertex{vertex("light", 0.02, all), vertex("heavy", j.heavyCPU, j.heavy)}}
}

// runJobs polls, learns and surveys for six minutes. A node on which a job is slow is full.
func (r *rig) runJobs(others []scoring.Cores, jobs ...drawnJob) {
	r.describeNodes(nil)
	r.builder.Add(source(fleet.Flink, "prod"), fleet.Report{})
	for range 12 {
		r.wait(30 * time.Second)
		polled := &fleet.FlinkReport{SlotsByJob: map[string]map[string]int{}, Figures: map[string]fleet.JobFigures{}}
		jvmCPU, inUse, cores := map[string]scoring.Cores{}, map[string]int{}, slices.Clone(others)
		checkIn := protocol.CheckIn{Instance: "jm"}
		for _, job := range jobs {
			polled.Jobs = append(polled.Jobs, flinkapi.Job{ID: job.id, Name: job.name, State: "RUNNING", Tasks: flinkapi.TaskCounts{Total: 1, Running: 1}})
			polled.Figures[job.id] = job.figures(r.now, jvmCPU)
			checkIn.Jobs = append(checkIn.Jobs, protocol.Inspection{ID: job.id, TakesAssignments: true})
			for _, node := range job.slotsOn {
				inUse[node]++
				polled.SlotsByJob[node] = map[string]int{job.id: inUse[node]}
			}
			cores[slices.Index(r.nodes, job.slowOn)] = 4
		}
		for i, node := range r.nodes {
			polled.TaskManagers = append(polled.TaskManagers, taskManagerOn(node, 3, 3-inUse[node]))
			cores[i] = min(4, cores[i]+jvmCPU[node])
		}
		r.read(cores...)
		r.record(source(fleet.Flink, "prod"), fleet.Report{Flink: polled})
		r.learn()
		require.NoError(r.t, r.stages.Mover.Survey(r.t.Context()))
		decode[any](r, r.call(http.MethodPost, "/api/v1/clusters/prod/check-ins", checkIn))
	}
}

func TestTheReportTheJobsRouteAndAMoveAgree(t *testing.T) {
	random := rand.New(rand.NewPCG(30, 1))
	proposed := map[plan.Kind]int{}
	for round := range 20 {
		t.Run(fmt.Sprint("fleet ", round), func(t *testing.T) {
			r := newRig(t, []string{"n0", "n1", "n2", "n3", "n4"}[:2+random.IntN(4)]...)
			job := drawnJob{id: "job", name: "stream", heavyCPU: 0.1 + 0.3*random.Float64(), slowOn: "n0"}
			var others []scoring.Cores
			for i, node := range r.nodes {
				others = append(others, scoring.Cores(3.5*random.Float64()))
				job.slotsOn = append(job.slotsOn, slices.Repeat([]string{node}, max(random.IntN(4), 2-i))...)
			}
			job.heavy = random.Perm(len(job.slotsOn) - 1)[:1+random.IntN(len(job.slotsOn)-1)]
			for i := range job.heavy {
				job.heavy[i]++
			}
			job.heavy = append(job.heavy, 0)
			r.runJobs(others, job)
			all := get[struct{ Moves []record.Move }](r, "/api/v1/moves").Moves

			// Each is asked on a replica of its own, so that none shows another's plan.
			r.startReplica(time.Minute)
			reported := get[report.Report](r, "/api/v1/report").Jobs[0]
			r.startReplica(time.Minute)
			described := get[status.JobLayout](r, "/api/v1/clusters/prod/jobs/job")
			require.Equal(t, reported.Prediction, described.Prediction)
			option := reported.Option
			isProposed := len(all) > 0 && all[0].State == record.MoveProposed
			require.Equal(t, option != nil && !option.WhyNot.Exists(), isProposed, "%+v", all)
			if !isProposed {
				return
			}
			proposed[option.Kind]++
			require.Equal(t, []any{reported.SpeedUp, option.To, option.Placement}, []any{all[0].SpeedUp, all[0].To, all[0].Placement})
			page := r.call(http.MethodGet, "/job?cluster=prod&id=job", nil).Body.String()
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

func TestTwoRunningJobsOfOneNameHaveTheirOwnCosts(t *testing.T) {
	r := newRig(t, "a", "b")
	jobs := []drawnJob{{"first", "stream", []string{"a"}, []int{0}, 0.8, "a"}, {"second", "stream", []string{"b"}, []int{0}, 0.1, "b"}}
	r.runJobs([]scoring.Cores{0, 0}, jobs...)
	for _, job := range jobs {
		planned, err := r.stages.Status.Plan(t.Context(), r.snapshot(), plan.Job{Cluster: "prod", ID: job.id})
		require.NoError(t, err)
		require.InDelta(t, job.heavyCPU, float64(planned.Graph.Vertices[1].CPU[0]), 1e-9)
	}
}
