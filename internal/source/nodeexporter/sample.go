package nodeexporter

import (
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"slotwise/scoring"
)

// sample is one scrape. The CPU counters are seconds, summed over all CPUs.
type sample struct {
	at                           time.Time
	hostname                     string
	cpus                         int
	busy, idle, stolen           float64
	memoryTotal, memoryAvailable float64
	// loadAverage is nil if the page has no usable one.
	loadAverage *float64
	io          ioCounters
}

func parseSample(page io.Reader, at time.Time) (*sample, error) {
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(page)
	if err != nil {
		return nil, fmt.Errorf("the page is not Prometheus metrics: %w", err)
	}
	const cpu, total, available = "node_cpu_seconds_total", "node_memory_MemTotal_bytes", "node_memory_MemAvailable_bytes"
	for _, name := range []string{cpu, total, available} {
		if len(families[name].GetMetric()) == 0 {
			return nil, fmt.Errorf("the page has no %s", name)
		}
		for _, metric := range families[name].GetMetric() {
			if v := value(metric); math.IsNaN(v) || v < 0 || v >= math.MaxInt64 {
				return nil, fmt.Errorf("%s is %v", name, v)
			}
		}
	}

	s := &sample{
		at:              at,
		io:              ioCountersOf(families),
		memoryTotal:     value(families[total].GetMetric()[0]),
		memoryAvailable: value(families[available].GetMetric()[0]),
	}
	for _, metric := range families[cpu].GetMetric() {
		switch label(metric, "mode") {
		case "idle":
			s.cpus++
			s.idle += value(metric)
		case "iowait":
			s.idle += value(metric)
		case "steal":
			s.stolen += value(metric)
		default:
			s.busy += value(metric)
		}
	}
	for _, metric := range families["node_uname_info"].GetMetric() {
		s.hostname = label(metric, "nodename")
	}
	for _, metric := range families["node_load1"].GetMetric() {
		if load := value(metric); load >= 0 && load < math.MaxInt32 {
			s.loadAverage = &load
		}
	}
	return s, nil
}

// since works in shares of the counted time, so that a slow scrape does not skew the reading.
// Time that a hypervisor stole is not the node's to give, and so is not allocatable.
func (s *sample) since(earlier *sample) (allocatable scoring.Resources, reading scoring.Reading, err error) {
	busy, idle := s.busy-earlier.busy, s.idle-earlier.idle
	// Some hypervisors make the steal counter run backwards for good. The other modes still give a reading.
	stolen := max(0, s.stolen-earlier.stolen)
	counted := busy + idle + stolen
	// On a saturated node the idle counter jitters backwards a little.
	jitter := -0.01 * counted
	switch {
	case s.cpus == 0 || s.cpus != earlier.cpus:
		return allocatable, reading, fmt.Errorf("the number of CPUs went from %d to %d", earlier.cpus, s.cpus)
	case counted < 0 || min(busy, idle) < jitter:
		return allocatable, reading, errors.New("the CPU counters went backwards")
	case counted == 0:
		return allocatable, reading, errors.New("the CPU counters have not moved")
	}
	cores := func(seconds float64) scoring.Cores {
		return scoring.Cores(float64(s.cpus) * (max(0, seconds) / counted))
	}
	return scoring.Resources{CPU: cores(busy + idle), Memory: scoring.Bytes(s.memoryTotal)},
		scoring.Reading{
			Usage:               scoring.Resources{CPU: cores(busy), Memory: scoring.Bytes(s.memoryTotal - s.memoryAvailable)},
			At:                  s.at,
			Window:              s.at.Sub(earlier.at),
			MemoryExcludesCache: true,
		}, nil
}

// value is the metric's value, whichever type the page declared.
func value(metric *dto.Metric) float64 {
	return metric.GetCounter().GetValue() + metric.GetGauge().GetValue() + metric.GetUntyped().GetValue()
}

func label(metric *dto.Metric, name string) string {
	for _, pair := range metric.GetLabel() {
		if pair.GetName() == name {
			return pair.GetValue()
		}
	}
	return ""
}
