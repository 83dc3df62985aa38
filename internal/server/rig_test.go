package server_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	kuberecord "k8s.io/client-go/tools/record"

	"slotwise/flinkapi"
	"slotwise/internal/capacity"
	"slotwise/internal/fleet"
	"slotwise/internal/identity"
	"slotwise/internal/protocol"
	"slotwise/internal/record"
	"slotwise/internal/server"
	"slotwise/internal/settings"
	"slotwise/internal/status"
	"slotwise/internal/store"
	"slotwise/internal/store/pgtest"
	"slotwise/scoring"
)

var postgres pgtest.Postgres

func TestMain(m *testing.M) { postgres.Main(m) }

const readingWindow = 15 * time.Second

// rig is the API on a real Postgres, with a clock and sources that the test drives.
type rig struct {
	t        *testing.T
	handler  http.Handler
	stages   server.Stages
	learner  capacity.Learner
	events   *kuberecord.FakeRecorder
	now      time.Time
	builder  fleet.Builder
	building sync.Mutex
	// nodes have 4 cores and 8 GiB, and one TaskManager of 4 slots that is named like them.
	nodes       []string
	databaseURL string
	defaults    settings.Settings
}

func source(kind fleet.Kind, name string) fleet.SourceID {
	return fleet.SourceID{Kind: kind, Name: name}
}

// taskManagerOn is named like its node.
func taskManagerOn(node string, total, free int) flinkapi.TaskManager {
	return flinkapi.TaskManager{ID: node, Path: "pekko.tcp://flink@" + node + ":6122/user", Slots: total, FreeSlots: free}
}

func newRig(t *testing.T, nodes ...string) *rig {
	url := postgres.NewDatabase(t)
	r := &rig{t: t, now: time.Now(), nodes: nodes, databaseURL: url, defaults: settings.Defaults()}
	var machines []fleet.Machine
	for _, name := range nodes {
		machines = append(machines, fleet.Machine{Name: name, Capacity: 4, Allocatable: scoring.Resources{CPU: 4, Memory: 8 << 30}})
	}
	r.builder.Add(source(fleet.Kubernetes, "nodes"), fleet.Report{Machines: machines})
	r.builder.Add(source(fleet.MetricsServer, "nodes"), fleet.Report{})
	r.startReplica(time.Minute)
	return r
}

// startReplica replaces the service with one on the same database, which has no copy and no plan of anything.
func (r *rig) startReplica(databaseDeadline time.Duration) {
	database, err := store.Open(r.t.Context(), r.databaseURL)
	require.NoError(r.t, err)
	r.t.Cleanup(database.Close)
	database.Defaults = r.defaults
	r.stages = server.NewStages(fleet.Live{Snapshot: r.snapshot, Now: func() time.Time { return r.now }}, database, identity.NewRoster(1000), databaseDeadline)
	require.NoError(r.t, r.stages.Views.Renew(r.t.Context()))
	r.events = kuberecord.NewFakeRecorder(1000)
	r.stages.Events.Sink = r.events
	r.learner = capacity.Learner{Views: r.stages.Views, Store: database}
	r.stages.IsLabelled = func(namespace string) bool { return namespace != "unlabelled" }
	// Most tests let minutes go by in one step.
	r.stages.Mover.LongestGap = 24 * time.Hour
	r.handler = r.serve(server.Access{})
}

func (r *rig) serve(callers server.Access) server.Server {
	return server.New(r.stages, callers, "test", slog.New(slog.DiscardHandler))
}

func (r *rig) limitClusters(limit int) {
	r.stages.Roster = identity.NewRoster(limit)
	r.handler = r.serve(server.Access{})
}

// paperRig has the weights 3:1:2.
func paperRig(t *testing.T) *rig {
	r := newRig(t, "s1", "s2", "s3")
	r.read(1, 3, 2)
	return r
}

func (r *rig) wait(duration time.Duration) { r.now = r.now.Add(duration) }

func (r *rig) record(id fleet.SourceID, report fleet.Report) {
	r.builder.Record(fleet.Poll{Source: id, Began: r.now, Ended: r.now, Report: report})
	r.builder.Snapshot()
}

// read delivers the cores in use on the first nodes, with the same share of their memory.
func (r *rig) read(cores ...scoring.Cores) {
	readings := map[string]scoring.Reading{}
	for i, used := range cores {
		usage := scoring.Resources{CPU: used, Memory: scoring.Bytes(min(used, 3) * (2 << 30))}
		readings[r.nodes[i]] = scoring.Reading{Usage: usage, At: r.now, Window: readingWindow}
	}
	r.record(source(fleet.MetricsServer, "nodes"), fleet.Report{Readings: readings})
}

// pollFlink delivers a cluster's jobs, and the slots in use on each node's TaskManager.
func (r *rig) pollFlink(cluster string, jobs []flinkapi.Job, inUse ...int) {
	report := &fleet.FlinkReport{Jobs: jobs}
	for i, used := range inUse {
		report.TaskManagers = append(report.TaskManagers, taskManagerOn(r.nodes[i], 4, 4-used))
	}
	if r.builder.Snapshot().Clusters[cluster] == nil {
		r.builder.Add(source(fleet.Flink, cluster), fleet.Report{})
	}
	r.record(source(fleet.Flink, cluster), fleet.Report{Flink: report})
}

func (r *rig) call(method, path string, body any, headers ...string) *httptest.ResponseRecorder {
	return r.callAt(r.handler, method, path, body, headers...)
}

// callAt takes the header From for the caller's address.
func (r *rig) callAt(port http.Handler, method, path string, body any, headers ...string) *httptest.ResponseRecorder {
	text, isText := body.(string)
	if !isText && body != nil {
		encoded, err := json.Marshal(body)
		require.NoError(r.t, err)
		text = string(encoded)
	}
	request := httptest.NewRequestWithContext(r.t.Context(), method, "http://localhost:8470"+path, strings.NewReader(text))
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	request.RemoteAddr = cmp.Or(request.Header.Get("From"), "127.0.0.1") + ":40000"
	reply := httptest.NewRecorder()
	port.ServeHTTP(reply, request)
	return reply
}

func decode[T any](r *rig, reply *httptest.ResponseRecorder) (value T) {
	r.t.Helper()
	require.Equal(r.t, http.StatusOK, reply.Code, reply.Body.String())
	require.NoError(r.t, json.Unmarshal(reply.Body.Bytes(), &value))
	return value
}

func get[T any](r *rig, path string) T {
	r.t.Helper()
	return decode[T](r, r.call(http.MethodGet, path, nil))
}

func (r *rig) set(level, patch string) {
	r.t.Helper()
	decode[any](r, r.call(http.MethodPatch, "/api/v1"+level+"/settings", patch))
}

func (r *rig) request(wanted int) protocol.Request {
	request := protocol.Request{Jobs: []protocol.Job{{ID: "job", Slots: wanted}}}
	for _, name := range r.nodes {
		request.TaskManagers = append(request.TaskManagers, protocol.TaskManager{ID: name, Host: name, Slots: 4, FreeSlots: 4})
	}
	return request
}

func (r *rig) ask(cluster string, request protocol.Request) protocol.Answer {
	r.t.Helper()
	return decode[protocol.Answer](r, r.call(http.MethodPost, fmt.Sprintf("/api/v1/clusters/%s/orderings", cluster), request))
}

func (r *rig) order(cluster string, wanted int) string {
	r.t.Helper()
	return strings.Join(r.ask(cluster, r.request(wanted)).Jobs[0].Order, " ")
}

func (r *rig) nodeStatuses() []status.NodeStatus {
	return get[struct{ Nodes []status.NodeStatus }](r, "/api/v1/nodes").Nodes
}

func (r *rig) decisions(query string) []record.Summary {
	return get[struct{ Decisions []record.Summary }](r, "/api/v1/decisions"+query).Decisions
}

func (r *rig) snapshot() *fleet.Snapshot {
	r.building.Lock()
	defer r.building.Unlock()
	return r.builder.Snapshot()
}

func (r *rig) cluster(name string) status.ClusterStatus {
	return get[status.ClusterStatus](r, "/api/v1/clusters/"+name)
}

func (r *rig) learn() {
	require.NoError(r.t, r.learner.Learn(r.t.Context()))
	require.NoError(r.t, r.stages.Views.Renew(r.t.Context()))
}
