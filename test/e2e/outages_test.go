package e2e

import (
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"slotwise/internal/fleet"
	"slotwise/internal/status"
	"slotwise/slots"
	"slotwise/test/lab"
)

func (r *rig) testFaultsOfMetricsServer(t *testing.T) {
	r.setMaxAge(t, 180)
	t.Run("frozen, it delays no other source and no ordering", func(t *testing.T) {
		r.kubernetes.MetricsServer.Signal(syscall.SIGSTOP)
		r.awaitSource(t, fleet.MetricsServer, func(s fleet.SourceStatus) bool { return strings.Contains(s.Error, "deadline exceeded") })
		r.setCordoned(t, false)
		r.awaitNode(t, "cordoned", is(slots.Open))
		require.True(t, r.order(t).Apply)
	})
	t.Run("killed, its readings serve until they expire, and then Flink decides", func(t *testing.T) {
		r.kubernetes.MetricsServer.Kill()
		r.awaitSource(t, fleet.MetricsServer, func(s fleet.SourceStatus) bool {
			return strings.Contains(s.Error, "unable to handle the request")
		})
		require.True(t, r.order(t).Apply)
		r.setMaxAge(t, 1)
		answer := r.order(t)
		require.False(t, answer.Apply)
		require.Equal(t, "no node has a valid reading", answer.Reason)
		r.setMaxAge(t, 180)
	})
	t.Run("restarted, its empty list wipes nothing, and new readings follow", func(t *testing.T) {
		restartedAt := time.Now()
		require.NoError(t, r.kubernetes.StartMetricsServer())
		r.awaitNode(t, "healthy", func(node status.NodeStatus) bool {
			require.Equal(t, slots.Open, node.State)
			return node.ReadAt.After(restartedAt)
		})
	})
}

func (r *rig) testFaultsOfAPIServer(t *testing.T, traffic *lab.Traffic) {
	isApplied := func(call lab.Call) bool { return call.Answer.Apply }
	for _, fault := range []struct {
		name   string
		signal syscall.Signal
		error  string
	}{{"frozen", syscall.SIGSTOP, "deadline exceeded"}, {"killed", syscall.SIGKILL, "connection refused"}} {
		t.Run(fault.name+", the readings serve until they expire, and then Flink decides", func(t *testing.T) {
			r.setMaxAge(t, 180)
			r.kubernetes.APIServer.Signal(fault.signal)
			r.awaitSource(t, fleet.MetricsServer, func(s fleet.SourceStatus) bool { return strings.Contains(s.Error, fault.error) })
			require.NoError(t, traffic.Await(t.Context(), isApplied))
			r.setMaxAge(t, 1)
			require.NoError(t, traffic.Await(t.Context(), func(call lab.Call) bool {
				return call.Answer.Reason == "no node has a valid reading"
			}))
		})
	}
	t.Run("restarted, its readings and its watches come back", func(t *testing.T) {
		restartedAt := time.Now()
		require.NoError(t, r.kubernetes.StartAPIServer(t.Context()))
		r.setMaxAge(t, 180)
		r.setCordoned(t, true)
		r.awaitNode(t, "healthy", func(node status.NodeStatus) bool { return node.ReadAt.After(restartedAt) })
		r.awaitNode(t, "cordoned", is(slots.Unavailable))
		require.NoError(t, traffic.Await(t.Context(), isApplied))
	})
}

func (r *rig) setCordoned(t *testing.T, cordoned bool) {
	patch := map[string]any{"spec": map[string]bool{"unschedulable": cordoned}}
	require.NoError(t, r.kubernetes.Call(t.Context(), http.MethodPatch, "/api/v1/nodes/cordoned", patch, nil))
}
