package server_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	core "k8s.io/api/core/v1"

	"slotwise/flinkapi"
	"slotwise/internal/fleet"
	"slotwise/internal/protocol"
	"slotwise/internal/record"
	"slotwise/internal/server"
	"slotwise/internal/server/servertest"
	"slotwise/internal/source/kube"
	"slotwise/internal/status"
	"slotwise/scoring"
)

// sharedRig runs the stream's cluster in the namespace flink, beside a tenant that has only a JobManager's pod and a Service.
type sharedRig struct {
	*teams
	stream *servertest.StreamRig
}

func newSharedRig(t *testing.T) sharedRig {
	stream := servertest.NewStreamRig(t)
	r := sharedRig{withTeams(stream.Rig), stream}
	r.Builder.Names.Fix("prod", protocol.ClusterRef{Namespace: "flink", ClusterID: "prod"})
	r.DescribeNodes(func(*core.Node) {})
	r.run(servertest.JobManagerOf("flink/prod", "cool"), servertest.JobManagerOf("tenant/prod", "cool"))
	for _, node := range r.Nodes {
		r.run(servertest.PodOf("flink/"+node, node, &fleet.FlinkPod{App: "prod", IsTyped: true}))
	}
	r.Discover("prod.tenant", &fleet.FlinkReport{})
	return r
}

// slowReport says that a job has two subtasks on each of two TaskManagers, and that the first is five times as slow.
func slowReport(now time.Time, slow, usual string) *fleet.FlinkReport {
	vertex := fleet.Vertex{ID: "count", IsSource: true, Parallelism: 4}
	for i, busy := range []float64{1, 1, 0.2, 0.2} {
		on := []string{slow, usual}[i/2]
		subtask := fleet.Subtask{Index: i, TaskManager: on, Busy: busy, RecordsPerSecond: 100, UsualRecordsPerSecond: 100, AgeSeconds: 600}
		vertex.Subtasks = append(vertex.Subtasks, subtask)
	}
	figures := fleet.JobFigures{At: now, Vertices: []fleet.Vertex{vertex}, JVMCPU: map[string]scoring.Cores{slow: 0.2, usual: 0.2}}
	return &fleet.FlinkReport{
		TaskManagers: []flinkapi.TaskManager{servertest.TaskManagerOn(slow, 4, 2), servertest.TaskManagerOn(usual, 4, 2)},
		Jobs:         []flinkapi.Job{{ID: "job", Name: "stream", State: "RUNNING", Tasks: flinkapi.TaskCounts{Total: 4, Running: 4}}},
		SlotsByJob:   map[string]map[string]int{slow: {"job": 2}, usual: {"job": 2}},
		Figures:      map[string]fleet.JobFigures{"job": figures},
	}
}

// meddle makes one random call of the tenant, or has its JobManager give a poll a random answer.
func (r sharedRig) meddle(random *rand.Rand, webhook http.Handler) {
	oneOf := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	token := oneOf(in("tenant/prod"), in("tenant/prod"), in("tenant/prod"), in("tenant/other"), in("tenant/"), "Accept: */*")
	named := oneOf("prod", "prod", "prod.tenant", "prod.flink", fmt.Sprint("new-", random.Int()))
	switch random.IntN(6) {
	case 0:
		checkIn := checkInFrom(oneOf("flink/prod", "tenant/prod", "tenant/new", ""), named)
		checkIn.Jobs, checkIn.RESTPort = []protocol.Inspection{{ID: "job", Obstacle: oneOf("", "no")}}, 8081
		checkIn.FailedTasks = map[string]uint32{oneOf(r.Nodes...): 1000}
		if moves := r.stream.Moves(); len(moves) > 0 {
			checkIn.Move = &protocol.MoveReport{ID: moves[0].ID, Stage: oneOf("ready", "restarted", "refused"), TaskManagers: r.Nodes[2:]}
		}
		r.post(named+"/check-ins", checkIn, token)
	case 1:
		request := r.Request(1 + random.IntN(12))
		request.RequestID = fmt.Sprint(random.IntN(40))
		r.post(named+"/orderings", request, token)
	case 2:
		r.post(named+"/outcomes", protocol.Outcome{RequestID: fmt.Sprint(random.IntN(40))}, token)
	case 3:
		vertices := []protocol.LayoutVertex{{ID: "count", Slots: []int{0}}}
		r.post(named+"/assignments", protocol.Layout{Job: "job", Slots: []protocol.LayoutSlot{{TaskManager: "hot"}}, Vertices: vertices}, token)
	case 4:
		pod := servertest.TaskManagerPod(oneOf("hot", "spare", "new"), oneOf("10m", "3"))
		pod.Namespace, pod.Labels["app"] = oneOf("flink", "tenant"), named
		pod.Spec.Containers[0].Args = []string{"-Dtaskmanager.numberOfTaskSlots=9999"}
		r.AdmitAt(webhook, server.AdmissionPath+oneOf("", "/guessed"), pod, false)
	default:
		report := slowReport(r.Now, oneOf("hot", "spare"), "cool")
		report.Jobs[0].State, report.JobManager.Host = oneOf("RUNNING", "RUNNING", "FINISHED"), oneOf(r.Nodes...)
		r.Discover("prod.tenant", report)
	}
}

// live plays a quarter of an hour of the stream's cluster, with a move and a drain, and returns all that its team sees.
func (r sharedRig) live(meanwhile func(), alsoSteers bool) (seen []any) {
	r.Set("", `{"moves":"auto","policy":"headroom"}`)
	for step := range 30 {
		r.stream.Pass(30 * time.Second)
		meanwhile()
		r.Learn()
		switch moves := r.stream.MovesOf("prod"); {
		case step == 20:
			r.Quarantine("spare", true)
		case len(moves) > 0 && moves[0].State == record.MovePreparing:
			r.stream.CheckIn("jm", &protocol.MoveReport{ID: moves[0].ID, Stage: "restarted"})
			r.stream.On[0], r.stream.Cores[0] = moves[0].To[0].Node, 0.5
		}
		request := r.Request(2)
		request.RequestID = fmt.Sprint(step)
		seen = append(seen, r.Ask("prod", request).Jobs, r.Cluster("prod").Nodes, r.NodeStatus("spare").Speed, r.NodeStatus("hot").Speed)
		if alsoSteers {
			seen = append(seen, r.AdmitAt(r.webhook, server.AdmissionPath+"/"+pathSecret, servertest.TaskManagerPod("new", "1"), false).Spec.Affinity)
		}
		for _, move := range r.stream.MovesOf("prod") {
			seen = append(seen, move.State, move.From, move.MovePlan)
		}
		for _, node := range []string{"hot", "spare"} {
			drain := r.DrainOf(node)
			seen = append(seen, drain.State, len(drain.Jobs), drain.Unknown, drain.JobManagers)
		}
	}
	return seen
}

func TestWhatTheWatchDoesNotConfirmChangesNothingForAnotherNamespace(t *testing.T) {
	// With no secret, the service can't tell who asks for a pod to be steered. All else must hold without one.
	for _, secret := range []string{pathSecret, ""} {
		alone := newSharedRig(t).live(func() {}, secret != "")
		require.Contains(t, alone, record.MoveSucceeded)
		require.Contains(t, alone, status.NodeOccupied)
		require.Equal(t, status.NodeEmpty, alone[len(alone)-4])
		for seed := range uint64(2) {
			r, random := newSharedRig(t), rand.New(rand.NewPCG(29, seed))
			webhook := r.api.WebhookPort(server.Proof{Secret: secret})
			beside := r.live(func() {
				for range 10 {
					r.meddle(random, webhook)
				}
			}, secret != "")
			require.Equal(t, alone, beside, "seed %d, with the secret %q", seed, secret)
			require.NotEmpty(t, r.Decisions("?cluster=prod.tenant"), "the tenant was served")
			require.Equal(t, []string{"prod", "prod.tenant"}, r.ClusterNames())
		}
	}
}

func TestATaskManagerMatchesOnlyAPodOfItsOwnNamespace(t *testing.T) {
	r := newSharedRig(t)
	r.Builder.Remove(servertest.Source(fleet.Flink, "prod"))
	r.stream.Read(0, 0, 0)
	idle := &fleet.FlinkReport{TaskManagers: []flinkapi.TaskManager{servertest.TaskManagerOn("spare", 4, 4)}}
	r.Discover("prod.tenant", idle)
	require.Equal(t, []string{"spare"}, r.Cluster("prod.tenant").Unmapped)
	drain := r.DrainOf("spare")
	require.Equal(t, status.NodeUnknown, drain.State)
	require.Contains(t, drain.Unknown[0], "the TaskManager pod flink/spare")

	onTheHostsNetwork := servertest.PodOf("tenant/worker", "spare", &fleet.FlinkPod{})
	onTheHostsNetwork.HostNetwork = true
	r.run(onTheHostsNetwork)
	require.Empty(t, r.Cluster("prod.tenant").Unmapped)
}

func TestASpeedCountsOnlyInTheNamespaceThatReportedIt(t *testing.T) {
	r := newSharedRig(t)
	r.stream.Cores = []scoring.Cores{0.5, 0.5, 0.2}
	r.run(servertest.PodOf("tenant/spare", "spare", &fleet.FlinkPod{}), servertest.PodOf("tenant/cool", "cool", &fleet.FlinkPod{}))
	for range 8 {
		r.stream.Pass(10 * time.Second)
		r.Discover("prod.tenant", slowReport(r.Now, "spare", "cool"))
		r.Learn()
	}
	node := r.NodeStatus("spare")
	require.Equal(t, []any{false, []string{"tenant"}}, []any{node.Slow, node.SlowFor})
	require.Contains(t, r.Call(http.MethodGet, "/node?name=spare", nil).Body.String(), "In the namespace tenant")
	require.Equal(t, "spare", r.Order("prod", 1))
	require.Equal(t, "cool", r.Order("prod.tenant", 1))
}

func TestAPodsReservationCountsForNoMoreThanItCanTake(t *testing.T) {
	for name, test := range map[string]struct {
		request, limit scoring.Cores
		isWatched      bool
		wanted         string
	}{
		"with a tiny request":       {0.01, 0, true, "s1"},
		"with a tiny limit":         {0.01, 0.01, true, "s1"},
		"that never appears":        {3, 0, false, "s1"},
		"with the weight to use it": {3, 0, true, "s2"},
	} {
		for _, lever := range []string{"a review", "an ordering"} {
			t.Run(lever+" "+name, func(t *testing.T) {
				r := withTeams(servertest.NewRig(t, "s1", "s2"))
				r.DescribeNodes(func(*core.Node) {})
				r.Set("", `{"policy":"headroom"}`)
				r.Read(2, 3.3)
				r.run(servertest.JobManagerOf("tenant/prod", "s1"))
				watched := servertest.PodOf("tenant/tm", "s1", &fleet.FlinkPod{App: "prod", IsTyped: true})
				watched.CPURequest, watched.CPULimit = test.request, test.limit
				if lever == "a review" {
					pod := servertest.TaskManagerPod("tm", fmt.Sprint(float64(test.request)))
					pod.Namespace, pod.Spec.Containers[0].Args = "tenant", []string{"-Dtaskmanager.numberOfTaskSlots=9999"}
					watched.Steering = r.Admit(pod, false).Annotations[kube.SteeringAnnotation]
					require.Equal(t, "s1", r.Steerings()[0].AskedNode)
				}
				if test.isWatched {
					r.run(watched)
				}
				if lever == "an ordering" {
					r.Discover("prod.tenant", &fleet.FlinkReport{TaskManagers: []flinkapi.TaskManager{servertest.TaskManagerOn("tm", 9999, 9999)}})
					r.Wait(time.Second)
					request := r.Request(9999)
					request.TaskManagers = []protocol.TaskManager{{ID: "tm", Slots: 9999, FreeSlots: 9999}}
					servertest.Decode[any](r.Rig, r.post("prod/orderings", request, in("tenant/prod")))
				}
				require.Equal(t, test.wanted, r.Order("other", 1))
			})
		}
	}
}

func TestNewNamesWithoutEndKeepNoOtherTeamOut(t *testing.T) {
	r := servertest.PodRig(t)
	r.LimitClusters(3)
	all := withTeams(r)
	for i := range 20 {
		id := fmt.Sprint("made-up-", i)
		pod := servertest.TaskManagerPod("tm", "10m")
		pod.Namespace, pod.Labels["app"] = "tenant", id
		all.AdmitAt(all.webhook, server.AdmissionPath+"/"+pathSecret, pod, false)
		require.Equal(t, "403", all.nameAt(id, "tenant/"+id, in("tenant/"+id)))
	}
	require.Empty(t, r.ClusterNames())
	require.Equal(t, status.NodeEmpty, r.DrainOf("s2").State)

	var names []string
	for _, cluster := range strings.Fields("tenant/a tenant/b tenant/c tenant/d shop/etl") {
		all.run(servertest.JobManagerOf(cluster, "s1"))
		names = append(names, all.nameAt("any", "", in(cluster)))
	}
	require.Equal(t, []string{"a.tenant", "b.tenant", "c.tenant", "429", "etl.shop"}, names)
	r.ListPods()
	require.Equal(t, status.NodeEmpty, r.DrainOf("s2").State, "a cluster that has gone holds up no drain")
}
