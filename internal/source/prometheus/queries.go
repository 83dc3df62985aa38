package prometheus

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/prometheus/common/model"
)

// The names of the queries.
const (
	nodeNames       = "node-names"
	nodeCores       = "node-cores"
	nodeCPU         = "node-cpu"
	nodeMemoryTotal = "node-memory-total"
	nodeMemory      = "node-memory"
	nodeFlinkCPU    = "node-flink-cpu"
	podCPU          = "pod-cpu"
	podMemory       = "pod-memory"
	podThrottled    = "pod-throttled"
	nodeSampledAt   = "node-sampled-at"
	nodeSampleGap   = "node-sample-gap"
	podSampledAt    = "pod-sampled-at"
	podSampleGap    = "pod-sample-gap"
	clusters        = "clusters"
)

const (
	flinkContainers = `{container=~"flink-main-container|taskmanager", $selector}`
	containers      = `{container!="", container!="POD", $selector}`
	nodeCounters    = `node_cpu_seconds_total{cpu="0", $selector}`
	podCounters     = `container_cpu_usage_seconds_total` + containers
)

// defaultQueries suit kube-prometheus-stack. Its node_exporter series have no label node, so the first query maps
// instances to nodes. Its kubelets may be scraped twice, so each container counts once, by its max.
//
// irate takes the last two samples, however late or far apart they are. rate reads too low when samples arrive late.
var defaultQueries = map[string]string{
	nodeNames: `max by (instance, node) (node_uname_info{pod!="", $selector} * on (namespace, pod) group_left (node)
			topk by (namespace, pod) (1, kube_pod_info{node!="", $selector}))
		or on (instance) max by (instance, node) (label_replace(node_uname_info{$selector}, "node", "$1", "nodename", "(.+)"))`,
	nodeCores:       `sum by (instance) (max by (instance, cpu, mode) (irate(node_cpu_seconds_total{mode!="steal", $selector}[5m])))`,
	nodeCPU:         `sum by (instance) (max by (instance, cpu, mode) (irate(node_cpu_seconds_total{mode!~"idle|iowait|steal", $selector}[5m])))`,
	nodeMemoryTotal: `max by (instance) (node_memory_MemTotal_bytes{$selector})`,
	nodeMemory:      `max by (instance) (node_memory_MemTotal_bytes{$selector} - node_memory_MemAvailable_bytes{$selector})`,
	nodeFlinkCPU: `sum by (node) (max by (node, namespace, pod) (
		irate(container_cpu_usage_seconds_total` + flinkContainers + `[5m])))`,
	podCPU: `sum by (namespace, pod) (max by (namespace, pod, container) (
		irate(container_cpu_usage_seconds_total` + containers + `[5m])))`,
	podMemory: `sum by (namespace, pod) (max by (namespace, pod, container) (container_memory_working_set_bytes` + containers + `))`,
	podThrottled: `max by (namespace, pod) (irate(container_cpu_cfs_throttled_periods_total` + flinkContainers + `[5m])
		/ irate(container_cpu_cfs_periods_total` + flinkContainers + `[5m]))`,
	nodeSampledAt: `max by (instance) (timestamp(` + nodeCounters + `))`,
	nodeSampleGap: `sum by (instance) (idelta(` + nodeCounters + `[5m])) / sum by (instance) (irate(` + nodeCounters + `[5m]))`,
	podSampledAt:  `max by (namespace, pod) (timestamp(` + podCounters + `))`,
	podSampleGap:  `max by (namespace, pod) (idelta(` + podCounters + `[5m]) / irate(` + podCounters + `[5m]))`,
	clusters:      `count by (cluster) (node_uname_info{$selector})`,
}

// companions suit only the built-in form of a query. They are left out when that is replaced, unless they are too.
var companions = map[string][]string{nodeCPU: {nodeSampledAt, nodeSampleGap}, podCPU: {podSampledAt, podSampleGap}, nodeNames: {clusters}}

// queriesOf returns all queries by name, ready to send.
func queriesOf(options Options) (map[string]string, error) {
	queries := maps.Clone(defaultQueries)
	for name := range options.Queries {
		if defaultQueries[name] == "" {
			return nil, fmt.Errorf("%q is not one of the queries: %s", name, strings.Join(slices.Sorted(maps.Keys(defaultQueries)), ", "))
		}
		for _, companion := range companions[name] {
			delete(queries, companion)
		}
	}
	maps.Copy(queries, options.Queries)
	variables := strings.NewReplacer("$window", model.Duration(options.Window).String(), "$selector", strings.Trim(options.Selector, "{} "))
	for name, query := range queries {
		queries[name] = variables.Replace(query)
	}
	return queries, nil
}
