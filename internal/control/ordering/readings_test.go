package ordering_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"slotwise/flinkapi"
	"slotwise/internal/fleet"
	"slotwise/internal/protocol"
	"slotwise/internal/server/servertest"
	"slotwise/scoring"
	"slotwise/slots"
)

func TestFieldCase3MissingNodesKeepTheirReadingAndThenAreUnknown(t *testing.T) {
	r := servertest.NewRig(t, strings.Fields("n1 n2 n3 n4 n5 n6 n7 n8 n9")...)
	r.Read(1, 1, 1, 1, 1, 1, 2, 2, 2)
	r.Wait(2 * time.Minute)
	r.Read(1, 1, 1, 1, 1, 1)
	for _, node := range r.NodeStatuses()[6:] {
		require.Equal(t, slots.Open, node.State)
		require.InDelta(t, 2, float64(node.Usage.CPU), 0)
	}

	r.Wait(2 * time.Minute)
	nodes := r.NodeStatuses()
	require.Len(t, nodes, 9)
	for _, node := range nodes[6:] {
		require.Equal(t, slots.Unknown, node.State)
		require.InDelta(t, nodes[0].P/2, node.P, 1e-9)
	}
}

func TestFieldCase6OldReadingsAreUnknownAndFlinkDecides(t *testing.T) {
	r := servertest.NewRig(t, "a", "b")
	r.Read(3.96, 3.96)
	r.Wait(10 * time.Minute)
	require.Equal(t, "the reading is stale: 10m0s old", r.NodeStatuses()[0].Reason)
	answer := r.Ask("prod", r.Request(2))
	require.False(t, answer.Apply)
	require.Equal(t, "no node has a valid reading", answer.Reason)

	metrics := r.Call(http.MethodGet, "/metrics", nil).Body.String()
	require.Contains(t, metrics, `slotwise_nodes{state="unknown"} 2`)
	require.Contains(t, metrics, `slotwise_orderings_total{result="decline"} 1`)
}

func TestFieldCase7TenClustersSpreadBetweenTwoReadings(t *testing.T) {
	r := servertest.NewRig(t, "a", "b", "c", "d")
	r.Read(0.50, 0.52, 0.54, 0.56)
	counts := map[string]int{}
	for i := range 10 {
		counts[r.Order(fmt.Sprint("cluster", i), 1)]++
	}
	require.Equal(t, map[string]int{"a": 3, "b": 3, "c": 2, "d": 2}, counts)
}

func TestAReservation(t *testing.T) {
	for name, test := range map[string]struct {
		then  func(*servertest.Rig)
		holds bool
	}{
		"outlasts a reading that began before its work": {holds: true, then: func(r *servertest.Rig) {
			r.PollFlink("first", servertest.Running("job"), 1, 0)
			r.Wait(servertest.ReadingWindow / 2)
			r.Read(1, 1.5)
		}},
		"outlasts readings while its job is starting": {holds: true, then: func(r *servertest.Rig) {
			r.Wait(time.Minute)
			r.PollFlink("first", []flinkapi.Job{{ID: "job", State: "RUNNING", Tasks: flinkapi.TaskCounts{Deploying: 1}}}, 1, 0)
			r.Read(1, 1.5)
		}},
		"ends with a reading that began after its work": {then: func(r *servertest.Rig) {
			r.PollFlink("first", servertest.Running("job"), 1, 0)
			r.Wait(servertest.ReadingWindow + time.Second)
			r.Read(1, 1.5)
		}},
		"ends when its slot is given back": {then: func(r *servertest.Rig) { r.PollFlink("first", nil, 0, 0) }},
		"ends when the hook did not apply it": {then: func(r *servertest.Rig) {
			r.Call(http.MethodPost, "/api/v1/clusters/first/outcomes", protocol.Outcome{RequestID: r.Decisions("")[0].RequestID})
		}},
		"ends after five minutes": {then: func(r *servertest.Rig) {
			r.Set("", `{"maxReadingAgeSeconds":3600}`)
			r.Wait(5 * time.Minute)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			r := servertest.NewRig(t, "a", "b")
			r.Read(1, 1.5)
			require.Equal(t, "a", r.Order("first", 1))
			r.Wait(time.Second)
			test.then(r)
			second := r.Request(1)
			second.TaskManagers[0].ID, second.TaskManagers[1].ID = "on-a", "on-b"
			require.Equal(t, map[bool]string{true: "on-b", false: "on-a"}[test.holds], r.Ask("second", second).Jobs[0].Order[0])
		})
	}
}

func TestAResubmittedJobGoesBackToTheStrongNodes(t *testing.T) {
	for name, duringTheJob := range map[string]func(*servertest.Rig){
		"by the usage of its pods": func(r *servertest.Rig) {
			report := fleet.Report{PodReadings: map[fleet.PodName]*scoring.Reading{}}
			var pods []*fleet.Pod
			for _, node := range r.Nodes[:2] {
				name := fleet.PodName{Name: node}
				pods = append(pods, &fleet.Pod{PodName: name, Node: node})
				report.PodReadings[name] = &scoring.Reading{Usage: scoring.Resources{CPU: 3.9}, At: r.Now, Window: servertest.ReadingWindow}
			}
			report.Pods = fleet.IndexPods(pods)
			r.Builder.Add(servertest.Source(fleet.MetricsServer, "pods"), fleet.Report{})
			r.Record(servertest.Source(fleet.MetricsServer, "pods"), report)
		},
		"by the rise of its nodes' usage": func(r *servertest.Rig) { r.PollFlink("prod", servertest.Running("job"), 4, 4, 0) },
	} {
		t.Run(name, func(t *testing.T) {
			r := servertest.NewRig(t, "strong1", "strong2", "weak")
			r.Set("", `{"delta":1}`)
			r.PollFlink("prod", nil, 0, 0, 0)
			r.Read(0.1, 0.1, 3.7)
			r.Wait(time.Second)
			r.PollFlink("prod", nil, 0, 0, 0)
			first := r.Order("prod", 8)
			require.NotContains(t, first, "weak")

			r.Wait(time.Minute)
			duringTheJob(r)
			r.Read(4, 4, 3.7)
			require.True(t, r.NodeStatuses()[0].Hot)
			r.Wait(time.Second)
			require.NotContains(t, r.Order("prod", 8), "weak")
		})
	}
}

func TestANeighboursLoadIsNotPutDownToFreedSlots(t *testing.T) {
	r := servertest.NewRig(t, "noisy", "quiet")
	r.Set("", `{"delta":1}`)
	r.PollFlink("prod", nil, 0, 0)
	r.Read(3.5, 0)
	r.Wait(time.Minute)
	r.PollFlink("prod", nil, 0, 0)
	r.Wait(time.Minute)
	r.PollFlink("prod", servertest.Running("job"), 4, 0)
	r.Read(4, 0)
	require.Equal(t, "quiet quiet quiet quiet", r.Order("prod", 4))
}
