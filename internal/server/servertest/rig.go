// Package servertest runs the whole service for the tests of each stage, with a clock and sources that they drive.
package servertest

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

func (r *Rig) Quarantine(node string, drain bool) {
	r.T.Helper()
	body := map[string]any{"reason": "bad disk", "seconds": 60, "drain": drain}
	Decode[any](r, r.Call(http.MethodPut, "/api/v1/nodes/"+node+"/quarantine", body))
}

func Running(id string) []flinkapi.Job {
	return []flinkapi.Job{{ID: id, State: "RUNNING", Tasks: flinkapi.TaskCounts{Running: 1}}}
}

var Postgres pgtest.Postgres

const ReadingWindow = 15 * time.Second

// Rig is the API on a real Postgres, with a clock and sources that the test drives.
type Rig struct {
	T        *testing.T
	Handler  http.Handler
	Stages   server.Stages
	Learner  capacity.Learner
	Events   *kuberecord.FakeRecorder
	Now      time.Time
	Builder  fleet.Builder
	building sync.Mutex
	// Nodes have 4 cores and 8 GiB, and one TaskManager of 4 slots that is named like them.
	Nodes       []string
	DatabaseURL string
	Defaults    settings.Settings
}

func Source(kind fleet.Kind, name string) fleet.SourceID {
	return fleet.SourceID{Kind: kind, Name: name}
}

// TaskManagerOn is named like its node.
func TaskManagerOn(node string, total, free int) flinkapi.TaskManager {
	return flinkapi.TaskManager{ID: node, Path: "pekko.tcp://flink@" + node + ":6122/user", Slots: total, FreeSlots: free}
}

func NewRig(t *testing.T, nodes ...string) *Rig {
	url := Postgres.NewDatabase(t)
	r := &Rig{T: t, Now: time.Now(), Nodes: nodes, DatabaseURL: url, Defaults: settings.Defaults()}
	var machines []fleet.Machine
	for _, name := range nodes {
		machines = append(machines, fleet.Machine{Name: name, Capacity: 4, Allocatable: scoring.Resources{CPU: 4, Memory: 8 << 30}})
	}
	r.Builder.Add(Source(fleet.Kubernetes, "nodes"), fleet.Report{Machines: machines})
	r.Builder.Add(Source(fleet.MetricsServer, "nodes"), fleet.Report{})
	r.StartReplica(time.Minute)
	return r
}

// StartReplica replaces the service with one on the same database, which has no copy and no plan of anything.
func (r *Rig) StartReplica(databaseDeadline time.Duration) {
	database, err := store.Open(r.T.Context(), r.DatabaseURL)
	require.NoError(r.T, err)
	r.T.Cleanup(database.Close)
	database.Defaults = r.Defaults
	r.Stages = server.NewStages(fleet.Live{Snapshot: r.Snapshot, Now: func() time.Time { return r.Now }}, database, identity.NewRoster(1000), databaseDeadline)
	require.NoError(r.T, r.Stages.Views.Renew(r.T.Context()))
	r.Events = kuberecord.NewFakeRecorder(1000)
	r.Stages.Events.Sink = r.Events
	r.Learner = capacity.Learner{Views: r.Stages.Views, Store: database}
	r.Stages.IsLabelled = func(namespace string) bool { return namespace != "unlabelled" }
	// Most tests let minutes go by in one step.
	r.Stages.Mover.LongestGap = 24 * time.Hour
	r.Handler = r.Serve(server.Access{})
}

func (r *Rig) Serve(callers server.Access) server.Server {
	return server.New(r.Stages, callers, "test", slog.New(slog.DiscardHandler))
}

func (r *Rig) LimitClusters(limit int) {
	r.Stages.Roster = identity.NewRoster(limit)
	r.Handler = r.Serve(server.Access{})
}

// PaperRig has the weights 3:1:2.
func PaperRig(t *testing.T) *Rig {
	r := NewRig(t, "s1", "s2", "s3")
	r.Read(1, 3, 2)
	return r
}

func (r *Rig) Wait(duration time.Duration) { r.Now = r.Now.Add(duration) }

func (r *Rig) Record(id fleet.SourceID, report fleet.Report) {
	r.Builder.Record(fleet.Poll{Source: id, Began: r.Now, Ended: r.Now, Report: report})
	r.Builder.Snapshot()
}

// Read delivers the cores in use on the first nodes, with the same share of their memory.
func (r *Rig) Read(cores ...scoring.Cores) {
	readings := map[string]scoring.Reading{}
	for i, used := range cores {
		usage := scoring.Resources{CPU: used, Memory: scoring.Bytes(min(used, 3) * (2 << 30))}
		readings[r.Nodes[i]] = scoring.Reading{Usage: usage, At: r.Now, Window: ReadingWindow}
	}
	r.Record(Source(fleet.MetricsServer, "nodes"), fleet.Report{Readings: readings})
}

// PollFlink delivers a cluster's jobs, and the slots in use on each node's TaskManager.
func (r *Rig) PollFlink(cluster string, jobs []flinkapi.Job, inUse ...int) {
	report := &fleet.FlinkReport{Jobs: jobs}
	for i, used := range inUse {
		report.TaskManagers = append(report.TaskManagers, TaskManagerOn(r.Nodes[i], 4, 4-used))
	}
	if r.Builder.Snapshot().Clusters[cluster] == nil {
		r.Builder.Add(Source(fleet.Flink, cluster), fleet.Report{})
	}
	r.Record(Source(fleet.Flink, cluster), fleet.Report{Flink: report})
}

func (r *Rig) Call(method, path string, body any, headers ...string) *httptest.ResponseRecorder {
	return r.CallAt(r.Handler, method, path, body, headers...)
}

// CallAt takes the header From for the caller's address.
func (r *Rig) CallAt(port http.Handler, method, path string, body any, headers ...string) *httptest.ResponseRecorder {
	text, isText := body.(string)
	if !isText && body != nil {
		encoded, err := json.Marshal(body)
		require.NoError(r.T, err)
		text = string(encoded)
	}
	request := httptest.NewRequestWithContext(r.T.Context(), method, "http://localhost:8470"+path, strings.NewReader(text))
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	request.RemoteAddr = cmp.Or(request.Header.Get("From"), "127.0.0.1") + ":40000"
	reply := httptest.NewRecorder()
	port.ServeHTTP(reply, request)
	return reply
}

func Decode[T any](r *Rig, reply *httptest.ResponseRecorder) (value T) {
	r.T.Helper()
	require.Equal(r.T, http.StatusOK, reply.Code, reply.Body.String())
	require.NoError(r.T, json.Unmarshal(reply.Body.Bytes(), &value))
	return value
}

func Get[T any](r *Rig, path string) T {
	r.T.Helper()
	return Decode[T](r, r.Call(http.MethodGet, path, nil))
}

func (r *Rig) Set(level, patch string) {
	r.T.Helper()
	Decode[any](r, r.Call(http.MethodPatch, "/api/v1"+level+"/settings", patch))
}

func (r *Rig) Request(wanted int) protocol.Request {
	request := protocol.Request{Jobs: []protocol.Job{{ID: "job", Slots: wanted}}}
	for _, name := range r.Nodes {
		request.TaskManagers = append(request.TaskManagers, protocol.TaskManager{ID: name, Host: name, Slots: 4, FreeSlots: 4})
	}
	return request
}

func (r *Rig) Ask(cluster string, request protocol.Request) protocol.Answer {
	r.T.Helper()
	return Decode[protocol.Answer](r, r.Call(http.MethodPost, fmt.Sprintf("/api/v1/clusters/%s/orderings", cluster), request))
}

func (r *Rig) Order(cluster string, wanted int) string {
	r.T.Helper()
	return strings.Join(r.Ask(cluster, r.Request(wanted)).Jobs[0].Order, " ")
}

func (r *Rig) NodeStatuses() []status.NodeStatus {
	return Get[struct{ Nodes []status.NodeStatus }](r, "/api/v1/nodes").Nodes
}

func (r *Rig) Decisions(query string) []record.Summary {
	return Get[struct{ Decisions []record.Summary }](r, "/api/v1/decisions"+query).Decisions
}

func (r *Rig) Snapshot() *fleet.Snapshot {
	r.building.Lock()
	defer r.building.Unlock()
	return r.Builder.Snapshot()
}

func (r *Rig) Cluster(name string) status.ClusterStatus {
	return Get[status.ClusterStatus](r, "/api/v1/clusters/"+name)
}

func (r *Rig) Learn() {
	require.NoError(r.T, r.Learner.Learn(r.T.Context()))
	require.NoError(r.T, r.Stages.Views.Renew(r.T.Context()))
}
