package status

import (
	"cmp"
	"maps"
	"net"
	"slices"

	"slotwise/internal/fleet"
	"slotwise/internal/store"
)

// DrainJobManager is a JobManager on a node that is to be stopped.
type DrainJobManager struct {
	Cluster           string `json:"cluster,omitempty" doc:"Absent if its pod names none"`
	Name              string `json:"name" doc:"Its pod, as namespace/name, or else its host"`
	IsHighlyAvailable bool   `json:"highAvailability" doc:"False also if that is not known"`
	Remedy            string `json:"remedy"`
}

// jobManagersOn finds pods by the watch. Outside Kubernetes it goes by the polled configurations, and by where hooks call from.
func jobManagersOn(node string, snapshot *fleet.Snapshot, hooked []store.LiveHook) []DrainJobManager {
	found := []DrainJobManager{}
	add := func(cluster, name, howToMove string) {
		one := DrainJobManager{Cluster: cluster, Name: name}
		one.Remedy = "it is not known to have high availability, so its jobs may end with it. Stop them at a savepoint, and then " + howToMove
		if polled := snapshot.Clusters[cluster]; polled != nil && polled.JobManager.IsHighlyAvailable {
			one.IsHighlyAvailable = true
			one.Remedy = "it has high availability, so its jobs restart from their last checkpoints. Accept that with --accept-ha, or " + howToMove
		}
		if !slices.Contains(found, one) {
			found = append(found, one)
		}
	}
	clusterOfPod := map[*fleet.Pod]string{}
	addHost := func(cluster, host string) {
		switch at := snapshot.Locate("", "", host); {
		case at.Pod.IsJobManager():
			clusterOfPod[at.Pod] = cluster
		case host != "" && cmp.Or(at.Node, host) == node:
			add(cluster, host, "start it on another machine")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(snapshot.Clusters)) {
		if polled := snapshot.Clusters[name]; polled.Namespace == "" {
			addHost(name, polled.JobManager.Host)
		}
	}
	for _, hook := range hooked {
		host, _, _ := net.SplitHostPort(hook.RESTAddress) // It may be empty.
		addHost(hook.Cluster, host)
	}
	for _, pod := range snapshot.PodsOn(node) {
		if pod.IsJobManager() {
			cluster := cmp.Or(clusterOfPod[pod], snapshot.ClusterOf(pod.Namespace, pod.Flink))
			add(cluster, pod.Namespace+"/"+pod.Name, "cordon the node and delete the pod")
		}
	}
	return found
}
