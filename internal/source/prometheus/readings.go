package prometheus

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net"
	"slices"
	"time"

	"github.com/prometheus/common/model"

	"slotwise/internal/fleet"
	"slotwise/internal/source"
	"slotwise/scoring"
)

// podInterval spares the server, as a fleet has many pods and is seldom scraped more often.
const podInterval = 15 * time.Second

// Sources are two, so that a slow query of the pods never holds up the readings of nodes.
func (c *Client) Sources() []source.Source {
	return []source.Source{
		{ID: fleet.SourceID{Kind: fleet.Prometheus, Name: "nodes"}, Poll: c.pollNodes},
		{ID: fleet.SourceID{Kind: fleet.Prometheus, Name: "pods"}, Poll: c.pollPods},
	}
}

// nodeNamer has the names of nodes by their label instance.
type nodeNamer map[model.LabelValue]model.LabelValue

func namerOf(names model.Vector) nodeNamer {
	namer := nodeNamer{}
	for _, sample := range names {
		namer[sample.Metric[model.InstanceLabel]] = sample.Metric["node"]
	}
	return namer
}

// nodeOf is empty for a series of no known node.
func (n nodeNamer) nodeOf(series model.Metric) string {
	return string(cmp.Or(series["node"], n[series[model.InstanceLabel]]))
}

func (c *Client) pollNodes(ctx context.Context) (fleet.Report, error) {
	now := time.Now()
	answers, err := c.vectors(ctx, now, nodeNames, nodeCores, nodeMemoryTotal, nodeCPU, nodeMemory, nodeSampledAt, nodeSampleGap)
	if err != nil {
		return fleet.Report{}, err
	}
	namer := namerOf(answers[nodeNames])
	byNode := func(query string) map[string]float64 { return amountsBy(answers[query], namer.nodeOf) }
	cores, totals, cpus, memories := byNode(nodeCores), byNode(nodeMemoryTotal), byNode(nodeCPU), byNode(nodeMemory)
	sampledAt, gaps := byNode(nodeSampledAt), byNode(nodeSampleGap)
	addresses := map[string][]string{}
	for instance, node := range namer {
		if host, _, err := net.SplitHostPort(string(instance)); err == nil {
			addresses[string(node)] = append(addresses[string(node)], host)
		}
	}
	report := fleet.Report{Readings: map[string]scoring.Reading{}}
	for _, name := range slices.Sorted(maps.Keys(totals)) {
		size := scoring.Resources{CPU: scoring.Cores(cores[name]), Memory: scoring.Bytes(totals[name])}
		slices.Sort(addresses[name])
		report.Machines = append(report.Machines, fleet.Machine{Name: name, Addresses: addresses[name], Capacity: size.CPU, Allocatable: size})
		if usage, isKnown := usageOf(name, cpus, memories); isKnown {
			reading := c.readingOf(usage, now, sampledAt[name], gaps[name])
			reading.MemoryExcludesCache = true
			report.Readings[name] = reading
		}
	}
	if len(report.Readings) == 0 {
		return report, errors.New("the queries give no node its name, its CPU and its memory; " +
			"node_exporter must have two samples in the last five minutes")
	}
	return report, nil
}

func (c *Client) pollPods(ctx context.Context) (fleet.Report, error) {
	now := time.Now()
	if now.Sub(c.podsReadAt) < podInterval {
		return c.pods, nil
	}
	answers, err := c.vectors(ctx, now, podCPU, podMemory, podThrottled, podSampledAt, podSampleGap)
	if err != nil {
		return fleet.Report{}, err
	}
	cpus, memories := amountsBy(answers[podCPU], podOf), amountsBy(answers[podMemory], podOf)
	sampledAt, gaps := amountsBy(answers[podSampledAt], podOf), amountsBy(answers[podSampleGap], podOf)
	c.pods = fleet.Report{PodReadings: map[fleet.PodName]*scoring.Reading{}, Throttled: amountsBy(answers[podThrottled], podOf)}
	for pod := range cpus {
		if usage, isKnown := usageOf(pod, cpus, memories); isKnown {
			c.pods.PodReadings[pod] = new(c.readingOf(usage, now, sampledAt[pod], gaps[pod]))
		}
	}
	c.podsReadAt = now
	return c.pods, nil
}

// readingOf is dated by its samples, so that a late one loses to a fresher source, and expires. Their times are in seconds, and 0 if unknown.
func (c *Client) readingOf(usage scoring.Resources, askedAt time.Time, sampledAt, gap float64) scoring.Reading {
	reading := scoring.Reading{Usage: usage, At: askedAt, Window: cmp.Or(time.Duration(gap*float64(time.Second)), c.window)}
	if sampledAt > 0 {
		reading.At = time.UnixMilli(int64(1000 * sampledAt))
	}
	return reading
}

func podOf(series model.Metric) fleet.PodName {
	return fleet.PodName{Namespace: string(series["namespace"]), Name: string(series["pod"])}
}

// amountsBy leaves out the samples that have no key, or that are no amount.
func amountsBy[Key comparable](vector model.Vector, keyOf func(model.Metric) Key) map[Key]float64 {
	var none Key
	amounts := make(map[Key]float64, len(vector))
	for _, sample := range vector {
		if key := keyOf(sample.Metric); key != none && isAmount(sample.Value) {
			amounts[key] = float64(sample.Value)
		}
	}
	return amounts
}

func usageOf[Key comparable](key Key, cpus, memories map[Key]float64) (usage scoring.Resources, isKnown bool) {
	cpu, hasCPU := cpus[key]
	memory, hasMemory := memories[key]
	return scoring.Resources{CPU: scoring.Cores(cpu), Memory: scoring.Bytes(memory)}, hasCPU && hasMemory
}
