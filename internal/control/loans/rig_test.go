package loans_test

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	core "k8s.io/api/core/v1"

	"slotwise/flinkapi"
	"slotwise/internal/control/loans"
	"slotwise/internal/fleet"
	"slotwise/internal/fleet/podfit"
	"slotwise/internal/record"
	"slotwise/internal/server/servertest"
	"slotwise/scoring"
)

// job has a cluster of its own, and one subtask on each TaskManager. It reads 1,000 records for a core-second of the most loaded.
type job struct {
	name string
	pods []*pod
	// input is in cores of the most loaded pod. backlog is in records.
	input, backlog float64
	changedAt      time.Time
	failures       []time.Time
}

type pod struct {
	node string
	fleet.Sizing
	// weight is its share of the most loaded pod's work.
	weight  float64
	consent string
}

func guaranteedOn(node string, cores scoring.Cores) *pod {
	size := fleet.Size{Request: cores, Limit: cores}
	return &pod{node, fleet.Sizing{Own: size, Asked: size, IsMarked: true, IsGuaranteed: true}, 1, ""}
}

// rig has nodes of 4 cores, whose kubelets carry out each resize at once.
type rig struct {
	*servertest.Rig
	lender     *loans.Lender
	role       loans.Role
	jobs       []*job
	others     []*fleet.Pod
	allowances func() map[string]fleet.Allowance

	mutex   sync.Mutex
	resizes int
	refusal error
}

func newRig(t *testing.T, jobs ...*job) *rig {
	r := &rig{Rig: servertest.NewRig(t, "a", "b"), jobs: jobs, role: loans.Leader}
	r.allowances = func() map[string]fleet.Allowance { return map[string]fleet.Allowance{} }
	r.DescribeNodes(func(*core.Node) {})
	r.Builder.Add(servertest.Source(fleet.Kubernetes, "pods"), fleet.Report{})
	r.Set("", `{"lendCpu": "auto"}`)
	r.newLender()
	return r
}

func (r *rig) newLender() {
	r.lender = &loans.Lender{
		Planner: r.Stages.Mover.Planner, Store: r.Stages.Store, Events: r.Stages.Events, Resize: r.resize,
		IsLabelled: r.Stages.IsLabelled, Log: slog.New(slog.DiscardHandler),
	}
}

func (r *rig) resize(_ context.Context, _ fleet.PodName, sizing *fleet.Sizing, size fleet.Size) error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.resizes++
	for _, j := range r.jobs {
		for _, p := range j.pods {
			if p.UID == sizing.UID && r.refusal == nil {
				p.Asked = size
			}
		}
	}
	return r.refusal
}

// run takes a poll and a pass in each five seconds.
func (r *rig) run(length time.Duration) {
	for range length / (5 * time.Second) {
		r.Wait(5 * time.Second)
		r.poll()
		require.NoError(r.T, r.lender.Lend(r.T.Context(), r.role))
	}
}

func (r *rig) poll() {
	pods, used := append([]*fleet.Pod{}, r.others...), map[string]scoring.Cores{}
	reports := map[string]*fleet.FlinkReport{}
	for _, j := range r.jobs {
		pods = append(pods, servertest.JobManagerOf("flink/"+j.name, "system"))
		for i, p := range j.pods {
			p.UID = fmt.Sprint(j.name, "-", i)
			listed := servertest.PodOf("flink/"+p.UID, p.node, &fleet.FlinkPod{App: j.name, IsTyped: true, Sizing: new(p.Sizing), Consent: p.consent})
			listed.CPURequest, listed.CPULimit, listed.Requests = p.Asked.Request, p.Asked.Limit, podfit.CPUAmount(p.Asked.Request)
			pods = append(pods, listed)
		}
		reports[j.name] = j.work(r.Now, used)
	}
	for _, other := range r.others {
		used[other.Node] += other.Requests.CPU()
	}
	r.Record(servertest.Source(fleet.Kubernetes, "pods"), fleet.Report{Pods: fleet.IndexPods(pods), Allowances: r.allowances})
	r.Read(min(4, used["a"]), min(4, used["b"]))
	for name, report := range reports {
		r.Discover(name+".flink", report)
	}
}

// work runs the job for five seconds.
func (j *job) work(now time.Time, used map[string]scoring.Cores) *fleet.FlinkReport {
	pace := j.input + j.backlog/5000
	for _, p := range j.pods {
		pace = min(pace, float64(p.Asked.Limit)/p.weight)
	}
	j.backlog = max(0, j.backlog+5000*(j.input-pace))
	backlog := &fleet.Backlog{
		Records: j.backlog, Seconds: new(j.backlog / (1000 * j.input)), Input: new(1000 * j.input), Read: new(1000 * pace), Growth: new(1000 * (j.input - pace)),
	}
	figures := fleet.JobFigures{At: now, Backlog: backlog, JVMCPU: map[string]scoring.Cores{}, Containers: map[string]fleet.Container{}}
	vertex := fleet.Vertex{ID: "source", IsSource: true, Parallelism: len(j.pods), Backlog: backlog}
	report := &fleet.FlinkReport{Jobs: servertest.Running("job"), SlotsByJob: map[string]map[string]int{}}
	for i, p := range j.pods {
		usage := pace * p.weight
		busy := usage / float64(p.Asked.Limit)
		thread := &fleet.ThreadTime{OnCPU: busy / 5, Waiting: 4 * busy / 5}
		vertex.Subtasks = append(vertex.Subtasks, fleet.Subtask{
			Index: i, TaskManager: p.UID, Busy: busy, RecordsPerSecond: 1000 * pace, Thread: thread, AgeSeconds: 600,
		})
		figures.JVMCPU[p.UID], figures.Containers[p.UID] = scoring.Cores(usage), fleet.Container{Limit: p.Asked.Limit}
		used[p.node] += scoring.Cores(usage)
		report.TaskManagers = append(report.TaskManagers, flinkapi.TaskManager{ID: p.UID, Path: "pekko.tcp://flink@" + p.UID + ":6122/user", Slots: 1})
		report.SlotsByJob[p.UID] = map[string]int{"job": 1}
	}
	figures.Vertices = []fleet.Vertex{vertex}
	report.Jobs[0].Name, report.Jobs[0].ChangedMillis = "orders", max(0, j.changedAt.UnixMilli())
	report.Figures, report.Failures = map[string]fleet.JobFigures{"job": figures}, map[string]fleet.Failures{"job": {Times: j.failures}}
	return report
}

func (j *job) limits() (limits []scoring.Cores) {
	for _, p := range j.pods {
		limits = append(limits, p.Asked.Limit)
	}
	return limits
}

func (r *rig) loans() []record.Loan {
	return servertest.Get[struct{ Loans []record.Loan }](r.Rig, "/api/v1/loans").Loans
}
