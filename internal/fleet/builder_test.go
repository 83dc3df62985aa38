package fleet_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"slotwise/flinkapi"
	"slotwise/internal/fleet"
	"slotwise/internal/fleet/podfit"
	"slotwise/scoring"
)

var (
	nodesID   = fleet.SourceID{Kind: fleet.Kubernetes, Name: "nodes"}
	clusterID = fleet.SourceID{Kind: fleet.Flink, Name: "etl"}
)

func TestATaskManagerFollowsItsAddressAndEarlierSnapshotsStayAsTheyWere(t *testing.T) {
	var builder fleet.Builder
	builder.Add(nodesID, fleet.Report{Machines: []fleet.Machine{{Name: "a", Addresses: []string{"10.0.0.1"}}, {Name: "b"}}})
	builder.Add(clusterID, fleet.Report{})
	taskManagers := []flinkapi.TaskManager{{ID: "tm", Path: "pekko.tcp://flink@10.0.0.1:6122/user"}}
	builder.Record(fleet.Poll{Source: clusterID, Report: fleet.Report{Flink: &fleet.FlinkReport{TaskManagers: taskManagers}}})
	before := builder.Snapshot()
	require.Same(t, before.Clusters["etl"], builder.Snapshot().Clusters["etl"], "an unchanged cluster is not copied")

	swapped := []fleet.Machine{{Name: "a"}, {Name: "b", Addresses: []string{"10.0.0.1"}}}
	builder.Record(fleet.Poll{Source: nodesID, Report: fleet.Report{Machines: swapped}})
	after := builder.Snapshot()
	for node, snapshot := range map[string]*fleet.Snapshot{"a": before, "b": after} {
		require.Len(t, snapshot.Node(node).TaskManagers, 1)
		require.Equal(t, node, snapshot.Node(node).TaskManagers[0].Node)
		require.Same(t, snapshot.Clusters["etl"], snapshot.Node(node).TaskManagers[0].Cluster)
	}
	require.Empty(t, after.Node("a").TaskManagers)

	builder.Remove(nodesID)
	require.Empty(t, builder.Snapshot().Nodes)
	require.Empty(t, builder.Snapshot().Clusters["etl"].TaskManagers[0].Node)
}

func TestANodesPodsAndTheirReadingsAreReadWithoutAllocating(t *testing.T) {
	now := time.Now()
	pod := &fleet.Pod{PodName: fleet.PodName{Name: "tm"}, Node: "a"}
	var builder fleet.Builder
	builder.Add(nodesID, fleet.Report{})
	builder.Record(fleet.Poll{Source: nodesID, Ended: now, Report: fleet.Report{
		Machines:    []fleet.Machine{{Name: "a"}},
		Pods:        fleet.IndexPods([]*fleet.Pod{pod}),
		PodReadings: map[fleet.PodName]*scoring.Reading{pod.PodName: {At: now}},
	}})
	snapshot := builder.Snapshot()
	var reading *scoring.Reading
	require.Zero(t, testing.AllocsPerRun(10, func() {
		snapshot.Requested("a")
		reading = snapshot.PodReading(fleet.Location{Node: "a", Pod: snapshot.PodsOn("a")[0]}, fleet.Freshness{Now: now})
	}))
	require.NotNil(t, reading)
}

func TestTheErrorOfAnySourceIsCutShortBetweenCharacters(t *testing.T) {
	var builder fleet.Builder
	builder.Add(nodesID, fleet.Report{})
	builder.Record(fleet.Poll{Source: nodesID, Err: errors.New(strings.Repeat("€", 2<<20))})
	require.Equal(t, strings.Repeat("€", 333)+"…", builder.Snapshot().Sources[0].Error)
}

func TestANodeThatPrometheusSpellsOtherwiseIsOneNode(t *testing.T) {
	known := fleet.Report{}
	for _, name := range []string{"aks-pool-vmss00000a", "ip-10-0-0-7.ec2.internal", "worker", "twin.east", "twin.west"} {
		known.Machines = append(known.Machines, fleet.Machine{Name: name, Capacity: 4, Offer: &podfit.Offer{}})
	}
	now := time.Now()
	measured := fleet.Report{Readings: map[string]scoring.Reading{}}
	for _, name := range []string{"aks-pool-vmss00000A", "ip-10-0-0-7", "worker.example.org", "twin"} {
		measured.Machines = append(measured.Machines, fleet.Machine{Name: name, Capacity: 4})
		measured.Readings[name] = scoring.Reading{Usage: scoring.Resources{CPU: 3}, At: now}
	}
	prometheus := fleet.SourceID{Kind: fleet.Prometheus}
	var builder fleet.Builder
	builder.Add(nodesID, known)
	builder.Add(prometheus, fleet.Report{})
	builder.Record(fleet.Poll{Source: prometheus, Ended: now, Report: measured})
	hasReading := map[string]bool{}
	for _, node := range builder.Snapshot().Nodes {
		hasReading[node.Name] = node.Reading != nil
	}
	require.Equal(t, map[string]bool{
		"aks-pool-vmss00000a": true, "ip-10-0-0-7.ec2.internal": true, "worker": true, "twin": true, "twin.east": false, "twin.west": false,
	}, hasReading)
}
