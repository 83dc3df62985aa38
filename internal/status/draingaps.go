package status

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"slotwise/internal/capacity"
	"slotwise/internal/fleet"
	"slotwise/internal/store"
)

// gapsOfTheFleet are the reasons why a cluster that is not in the snapshot may have tasks on a node.
func gapsOfTheFleet(snapshot *fleet.Snapshot, node string, hooked []store.LiveHook) []string {
	gaps := []string{}
	for _, source := range snapshot.Sources {
		// On Kubernetes a cluster's pods tell whether it is on the node, so its trouble holds up no other drain.
		matters := source.Kind == fleet.Kubernetes || source.Kind == fleet.Discovery || (source.Kind == fleet.Flink && snapshot.NamespaceOf(source.Name) == "")
		switch {
		case matters && source.PolledAt.IsZero():
			gaps = append(gaps, fmt.Sprintf("the %s source %s has not been polled yet", source.Kind, source.Name))
		case matters && source.Error != "":
			gaps = append(gaps, fmt.Sprintf("the %s source %s can't be polled: %s", source.Kind, source.Name, source.Error))
		}
	}
	configured := slices.Sorted(slices.Values(configuredClusters(snapshot)))
	for _, hook := range hooked {
		if _, isConfigured := slices.BinarySearch(configured, hook.Cluster); !isConfigured {
			gaps = append(gaps, "the cluster "+hook.Cluster+" is not polled: name it with --flink, or let discovery find it")
		}
	}
	for _, pod := range snapshot.PodsOn(node) {
		if pod.IsTaskManager() && !isPolled(snapshot, pod) {
			const remedy = "have its cluster polled, or cordon the node and delete the pod, which restarts any job in it"
			gaps = append(gaps, fmt.Sprintf("no polled cluster lists the TaskManager pod %s/%s: %s", pod.Namespace, pod.Name, remedy))
		}
	}
	return slices.Compact(gaps)
}

func isPolled(snapshot *fleet.Snapshot, pod *fleet.Pod) bool {
	node := snapshot.Node(pod.Node)
	return node != nil && slices.ContainsFunc(node.TaskManagers, func(tm *fleet.TaskManager) bool {
		return tm.Pod != nil && tm.Pod.PodName == pod.PodName
	})
}

// gapsOfACluster are the reasons why a polled cluster may have more on a node than its jobs' slots show.
func gapsOfACluster(view *capacity.View, node string, freshFrom time.Time) (gaps []string) {
	cluster := view.Polled()
	// Of a cluster on Kubernetes, the watch knows better than its JobManager where it runs.
	isOnKubernetes := cluster.Namespace != ""
	isThere := func(tm fleet.TaskManager) bool { return tm.Place() == node }
	if isOnKubernetes && !slices.ContainsFunc(cluster.TaskManagers, isThere) && cluster.Lost[node].IsZero() {
		return nil
	}
	if cluster.PolledAt.Before(freshFrom) {
		gaps = append(gaps, "the cluster "+cluster.Name+" has yet to be polled afresh")
	}
	// A new leader lists no TaskManager at first, while the old tasks run on.
	mayUseTheNode := len(cluster.TaskManagers) == 0 || !cluster.Lost[node].IsZero()
	for _, tm := range cluster.TaskManagers {
		isInUse := tm.Occupancy.Latest() > 0
		mayUseTheNode = mayUseTheNode || isThere(tm)
		switch {
		case isThere(tm) && isInUse && tm.SlotsByJob == nil:
			gaps = append(gaps, fmt.Sprintf("TaskManager %s of %s has slots in use, and Flink has not said by which jobs", tm.ID, cluster.Name))
		case !isOnKubernetes && !isThere(tm) && isInUse && tm.Node == "" && view.Snapshot().Node(node) != nil:
			gaps = append(gaps, fmt.Sprintf("TaskManager %s of %s has slots in use, and its node is not known", tm.ID, cluster.Name))
		}
	}
	for _, id := range slices.Sorted(maps.Keys(cluster.Jobs)) {
		if job := cluster.Jobs[id]; mayUseTheNode && !job.Ended() && job.RunningSince.IsZero() {
			gaps = append(gaps, fmt.Sprintf("the job %q of %s is starting or restarting, and may land on the node", job.Name, cluster.Name))
		}
	}
	return gaps
}
