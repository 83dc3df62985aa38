package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"slotwise/internal/fleet"
	"slotwise/internal/protocol"
	"slotwise/internal/source"
	"slotwise/internal/source/kube"
	"slotwise/internal/status"
	"slotwise/scoring"
	"slotwise/slots"
	"slotwise/test/lab"
)

// rig has nodes that run nothing, and whose kubelets say that they are half busy.
type rig struct {
	lab        *lab.Lab
	kubernetes *lab.Kubernetes
	service    *lab.Service
	began      time.Time
}

func (r *rig) busy(cores float64) func(*lab.KubeletPage) {
	return func(page *lab.KubeletPage) { page.Node.CPUSeconds = 1000 + cores*page.At.Sub(r.began).Seconds() }
}

func (r *rig) distort(name string, change func(*lab.KubeletPage)) {
	r.lab.Nodes[slices.IndexFunc(r.lab.Nodes, func(n *lab.Node) bool { return n.Name == name })].Distort(func(page *lab.KubeletPage) {
		r.busy(0.5)(page)
		page.Pods["tm-"+name] = lab.Usage{CPUSeconds: page.Node.CPUSeconds / 2, Memory: 1 << 20, Began: r.began.Add(-time.Hour)}
		change(page)
	})
}

func (r *rig) await(t *testing.T, check func() error) {
	t.Helper()
	require.NoError(t, lab.Await(t.Context(), 2*time.Minute, check))
}

// awaitNode also fails as soon as any node reads as idle.
func (r *rig) awaitNode(t *testing.T, name string, reached func(status.NodeStatus) bool) (node status.NodeStatus) {
	t.Helper()
	r.await(t, func() error {
		nodes, err := r.service.Nodes(t.Context())
		require.NoError(t, err)
		for _, each := range nodes {
			require.True(t, each.Usage == nil || each.Usage.CPU > 0.4, "%s reads as idle: %+v", each.Name, each.Usage)
		}
		node = nodes[name]
		if node.Name == "" || !reached(node) {
			return fmt.Errorf("node %s is %+v", name, node)
		}
		return nil
	})
	return node
}

func (r *rig) awaitSource(t *testing.T, kind fleet.Kind, reached func(fleet.SourceStatus) bool) {
	t.Helper()
	r.await(t, func() error {
		var list struct{ Sources []fleet.SourceStatus }
		require.NoError(t, r.service.Call(t.Context(), http.MethodGet, "/api/v1/sources", nil, &list))
		matches := func(s fleet.SourceStatus) bool { return s.Kind == kind && s.Name == "nodes" && reached(s) }
		if !slices.ContainsFunc(list.Sources, matches) {
			return fmt.Errorf("the sources are %+v", list.Sources)
		}
		return nil
	})
}

func (r *rig) order(t *testing.T) (answer protocol.Answer) {
	t.Helper()
	require.NoError(t, r.service.Call(t.Context(), http.MethodPost, "/api/v1/clusters/prod/orderings", protocol.Request{
		Jobs: []protocol.Job{{ID: "job", Slots: 1}}, TaskManagers: []protocol.TaskManager{{ID: "tm-healthy", Slots: 1, FreeSlots: 1}},
	}, &answer))
	return answer
}

func (r *rig) setMaxAge(t *testing.T, seconds int) {
	require.NoError(t, r.service.Set(t.Context(), map[string]any{"maxReadingAgeSeconds": seconds}))
}

func is(state slots.State) func(status.NodeStatus) bool {
	return func(node status.NodeStatus) bool { return node.State == state }
}

func startRig(t *testing.T) *rig {
	r := &rig{lab: lab.ForTest(t), began: time.Now()}
	for _, name := range strings.Fields("healthy down hung backwards restarted overloaded not-ready cordoned repeating jumping") {
		_, err := r.lab.AddNode(lab.NodeSpec{Name: name, Cores: 1})
		require.NoError(t, err)
		r.distort(name, func(*lab.KubeletPage) {})
	}
	var err error
	r.kubernetes, err = r.lab.StartKubernetes(t.Context())
	require.NoError(t, err)
	r.service, err = r.lab.StartService(t.Context(), r.kubernetes.Flags(), []string{"--poll-timeout", "3s"})
	require.NoError(t, err)
	require.NoError(t, r.service.AwaitNodes(t.Context(), is(slots.Open)))
	return r
}

func TestWhatMetricsServerReallyReturns(t *testing.T) {
	t.Parallel() // It mostly waits for scrapes.
	r := startRig(t)
	t.Run("limit, continue and watch are of no use, and one plain list is enough", func(t *testing.T) {
		var page struct{ Items []any }
		require.NoError(t, r.kubernetes.Call(t.Context(), http.MethodGet, lab.NodeMetricsPath+"?limit=1", nil, &page))
		require.Len(t, page.Items, len(r.lab.Nodes))
		require.ErrorContains(t, r.kubernetes.Call(t.Context(), http.MethodGet, lab.NodeMetricsPath+"?watch=true", nil, nil), "405")
		require.InDelta(t, 0.5, float64(r.awaitNode(t, "jumping", is(slots.Open)).Usage.CPU), 0.01)
	})
	t.Run("the apiserver accepts the example Job", r.testCalibrateJob)
	t.Run("faults of nodes", r.testFaultsOfNodes)
	traffic := r.lab.StartTraffic(func(id string) protocol.Request {
		return protocol.Request{
			RequestID: id, Jobs: []protocol.Job{{ID: id, Slots: 1}},
			TaskManagers: []protocol.TaskManager{{ID: "tm-healthy", Slots: 1, FreeSlots: 1}},
		}
	}, r.service)
	t.Run("faults of Metrics-Server", r.testFaultsOfMetricsServer)
	t.Run("faults of the apiserver", func(t *testing.T) { r.testFaultsOfAPIServer(t, traffic) })
	for _, call := range traffic.Stop() {
		require.NoError(t, call.Err)
	}
}

// The faults all begin at once, since each takes a scrape or two to show.
func (r *rig) testFaultsOfNodes(t *testing.T) {
	ctx := t.Context()
	frozenAt := time.Now()
	r.distort("down", func(page *lab.KubeletPage) { page.Down = true })
	r.distort("hung", func(page *lab.KubeletPage) { page.Hung = true })
	r.distort("backwards", r.busy(-1))
	r.distort("restarted", func(page *lab.KubeletPage) {
		page.Pods["tm-restarted"] = lab.Usage{
			CPUSeconds: 400 - time.Since(r.began).Seconds(), Memory: 1 << 20, Began: r.began.Add(-time.Hour),
		}
	})
	r.distort("overloaded", func(page *lab.KubeletPage) {
		page.Node.CPUSeconds += 1.07 * page.At.Sub(frozenAt).Seconds()
		page.Node.Memory = 4 << 30 * 128 / 100
	})
	r.distort("repeating", func(page *lab.KubeletPage) { page.At = frozenAt; r.busy(0.5)(page) })
	r.distort("jumping", func(page *lab.KubeletPage) { page.At = page.At.Add(600 * time.Second) })
	require.NoError(t, r.kubernetes.Call(ctx, http.MethodPatch, "/api/v1/nodes/cordoned", `{"spec":{"unschedulable":true}}`, nil))
	const notReady = `{"status":{"conditions":[{"type":"Ready","status":"False"}]}}`
	require.NoError(t, r.kubernetes.Call(ctx, http.MethodPatch, "/api/v1/nodes/not-ready/status", notReady, nil))
	joined, err := r.lab.AddNode(lab.NodeSpec{Name: "joined", Cores: 1})
	require.NoError(t, err)
	r.distort("joined", func(*lab.KubeletPage) {})
	require.NoError(t, r.kubernetes.Register(ctx, joined))

	t.Run("a node that just joined is unknown until its first reading", func(t *testing.T) {
		r.awaitNode(t, "joined", is(slots.Unknown))
		r.awaitNode(t, "joined", is(slots.Open))
	})
	t.Run("a clock that jumps is rejected", func(t *testing.T) {
		r.awaitNode(t, "jumping", func(node status.NodeStatus) bool { return strings.Contains(node.Rejected, "future") })
	})
	t.Run("usage above allocatable leaves nothing free", func(t *testing.T) {
		node := r.awaitNode(t, "overloaded", func(node status.NodeStatus) bool { return node.Usage.CPU > 1.5 })
		require.True(t, node.Hot)
		require.Zero(t, node.Free)
		require.Zero(t, node.P)
	})
	for name, reason := range map[string]string{"cordoned": "cordoned", "not-ready": "NotReady"} {
		t.Run("a node that is "+reason+" is unavailable, although its readings are fresh", func(t *testing.T) {
			node := r.awaitNode(t, name, func(node status.NodeStatus) bool { return node.ReadAt.After(frozenAt) })
			require.Equal(t, slots.Unavailable, node.State)
			require.Equal(t, reason, node.Reason)
		})
	}
	t.Run("a container whose counter went backwards is unknown", r.testPodWithNoContainers)

	gone := []string{"down", "hung", "backwards", "repeating", "jumping"}
	for _, name := range gone {
		t.Run("a kubelet that is "+name+" leaves the last reading", func(t *testing.T) {
			require.NotNil(t, r.awaitNode(t, name, is(slots.Open)).Usage)
		})
	}
	r.setMaxAge(t, 25)
	for _, name := range gone {
		t.Run("a kubelet that stays "+name+" makes its node unknown", func(t *testing.T) {
			require.Contains(t, r.awaitNode(t, name, is(slots.Unknown)).Reason, "stale")
			r.awaitNode(t, "healthy", is(slots.Open))
		})
	}
}

func (r *rig) testPodWithNoContainers(t *testing.T) {
	cluster, err := kube.Connect(r.kubernetes.Flags()[1])
	require.NoError(t, err)
	sources := cluster.Sources()
	podsID := fleet.SourceID{Kind: fleet.MetricsServer, Name: "pods"}
	podUsage := sources[slices.IndexFunc(sources, func(s source.Source) bool { return s.ID == podsID })]
	r.await(t, func() error {
		report, err := podUsage.Poll(t.Context())
		require.NoError(t, err)
		require.InDelta(t, 0.25, float64(report.PodReadings[fleet.PodName{Namespace: lab.Namespace, Name: "tm-healthy"}].Usage.CPU), 0.01)
		reading, listed := report.PodReadings[fleet.PodName{Namespace: lab.Namespace, Name: "tm-restarted"}]
		if !listed || !errors.Is(reading.Check(time.Now(), 1), scoring.ErrEmpty) {
			return fmt.Errorf("listed: %v, reading: %+v", listed, reading)
		}
		return nil
	})
}
