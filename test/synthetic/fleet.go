// Package synthetic makes up a fleet that no test machine could run. It answers on loopback as the
// apiserver, Metrics-Server and the JobManagers would, with replies of their real size.
package synthetic

import (
	"fmt"
	"math"
	"net/http/httptest"
	"path/filepath"
	"sync/atomic"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	kubeconfig "k8s.io/client-go/tools/clientcmd/api"

	"slotwise/internal/protocol"
)

// MarkupName is the name of the first cluster's job. It is 125 characters long, with few places to break.
const MarkupName = "<img src=x onerror=alert(1)>" +
	"insert-into_default_catalog.default_database.combined_orders_with_customers_and_payments_by_region"

// Each cluster runs one job, with a slot on each of its TaskManagers.
const slotsOfATaskManager = 4

// Size counts the whole fleet. The TaskManagers are shared evenly among the clusters.
type Size struct{ Nodes, Clusters, TaskManagers, OtherPods int }

// Fleet serves until it is closed.
type Fleet struct {
	Size
	began             time.Time
	kubeconfig        string
	kubernetes, flink *httptest.Server

	// HasServices lets the clusters be discovered, and reached through the apiserver.
	HasServices atomic.Bool
	// IsCordoned marks all nodes. It counts only until they are first listed.
	IsCordoned atomic.Bool
	// These make Flink answer 503, and the apiserver not at all.
	IsFlinkDown, IsKubernetesFrozen atomic.Bool
}

// Start writes the fleet's kubeconfig into a directory.
func Start(dir string, size Size) (*Fleet, error) {
	f := &Fleet{Size: size, began: time.Now(), kubeconfig: filepath.Join(dir, "synthetic.kubeconfig")}
	f.kubernetes = httptest.NewServer(f.kubernetesRoutes())
	f.flink = httptest.NewServer(f.flinkRoutes())
	return f, clientcmd.WriteToFile(kubeconfig.Config{
		Clusters:       map[string]*kubeconfig.Cluster{"synthetic": {Server: f.kubernetes.URL}},
		Contexts:       map[string]*kubeconfig.Context{"synthetic": {Cluster: "synthetic"}},
		CurrentContext: "synthetic",
	}, f.kubeconfig)
}

// Close ends the watches too.
func (f *Fleet) Close() {
	for _, server := range []*httptest.Server{f.kubernetes, f.flink} {
		_ = server.Config.Close()
		server.Close()
	}
}

// Kubeconfig is the path of its file.
func (f *Fleet) Kubeconfig() string { return f.kubeconfig }

// Flags make the service read this fleet.
func (f *Fleet) Flags() []string {
	flags := []string{"--kubeconfig", f.kubeconfig}
	for cluster := range f.Clusters {
		flags = append(flags, "--flink", fmt.Sprintf("%s=%s/%d", ClusterName(cluster), f.flink.URL, cluster))
	}
	return flags
}

// ClusterName counts from 0.
func ClusterName(cluster int) string { return fmt.Sprintf("flink-%03d", cluster) }

// Each team has ten clusters.
func namespaceOf(cluster int) string { return fmt.Sprint("team-", cluster/10) }

func nodeName(node int) string { return fmt.Sprintf("node-%04d", node) }
func jobID(cluster int) string { return fmt.Sprintf("%032x", cluster+1) }
func coresOf(node int) float64 { return float64(int(8) << (node % 3)) }

// holdsItsJobBack is true of the first node of each of the first two clusters. Those nodes are hot, and slow their jobs.
func (f *Fleet) holdsItsJobBack(node int) bool { return node == 0 || node == f.perCluster() }

func (f *Fleet) loadOf(node int) (cpu, memory float64) {
	spread := func(step float64) float64 { return math.Mod(float64(node)*step, 1) }
	cpu = 0.16 + 0.6*spread(0.618) + 0.07*math.Sin(time.Since(f.began).Seconds()/20+float64(node))
	if f.holdsItsJobBack(node) || node%97 == 0 {
		cpu = 0.97
	}
	return cpu, 0.1 + 0.8*spread(0.414)
}

func (f *Fleet) perCluster() int { return f.TaskManagers / f.Clusters }

// Pods are numbered with the TaskManagers first, and then all other pods.
func (f *Fleet) podName(pod int) string {
	if pod >= f.TaskManagers {
		return fmt.Sprintf("storefront-7d9c6b5f48-%06d", pod)
	}
	return fmt.Sprintf("%s-taskmanager-1-%d", ClusterName(pod/f.perCluster()), pod%f.perCluster()+1)
}

// Pod takes such a number.
func (f *Fleet) Pod(number int) (namespace, name string) {
	described := f.podMeta(number)
	return described.Namespace, described.Name
}

func podIP(pod int) string { return fmt.Sprintf("127.%d.%d.%d", 64+pod>>16, pod>>8&255, pod&255) }

// Request is what a cluster's hook would send for a new job.
func (f *Fleet) Request(cluster int, requestID string, slots int) protocol.Request {
	job := protocol.Job{ID: requestID, Name: jobName(cluster), Slots: slots, WaitedMillis: new(int64)}
	request := protocol.Request{RequestID: requestID, LoadBalanceMode: "NONE"}
	for i := range f.perCluster() {
		pod := cluster*f.perCluster() + i
		request.TaskManagers = append(request.TaskManagers, protocol.TaskManager{
			ID: f.podName(pod), Host: podIP(pod), Slots: slotsOfATaskManager, FreeSlots: slotsOfATaskManager - 1,
		})
	}
	for slot := range slots {
		job.FlinkOrder = append(job.FlinkOrder, request.TaskManagers[slot/(slotsOfATaskManager-1)].ID)
	}
	request.Jobs = []protocol.Job{job}
	return request
}

// CheckIn is that of a hook whose job can be restarted.
func CheckIn(cluster int) protocol.CheckIn {
	return protocol.CheckIn{Instance: "first", Jobs: []protocol.Inspection{{ID: jobID(cluster)}}, Checkpointing: []string{jobID(cluster)}}
}

func jobName(cluster int) string {
	if cluster == 0 {
		return MarkupName
	}
	return fmt.Sprint("orders-enrichment-", cluster)
}
