package nodeexporter

import (
	"cmp"

	dto "github.com/prometheus/client_model/go"

	"slotwise/internal/fleet"
)

// gigabit stands in for the speed of a virtual interface, which states none.
const gigabit = 125e6

// ioCounters are by device.
type ioCounters struct {
	diskSeconds, received, sent, speed map[string]float64
}

func ioCountersOf(families map[string]*dto.MetricFamily) ioCounters {
	byDevice := func(name string) map[string]float64 {
		values := map[string]float64{}
		for _, metric := range families[name].GetMetric() {
			if device := label(metric, "device"); device != "lo" && value(metric) >= 0 && value(metric) < 1e20 {
				values[device] = value(metric)
			}
		}
		return values
	}
	return ioCounters{
		byDevice("node_disk_io_time_seconds_total"), byDevice("node_network_receive_bytes_total"),
		byDevice("node_network_transmit_bytes_total"), byDevice("node_network_speed_bytes"),
	}
}

func (c ioCounters) since(earlier ioCounters, seconds float64) fleet.IO {
	busiest := func(now, before, capacities map[string]float64, usual float64) (maxShare float64) {
		for device, count := range now {
			if last, wasThere := before[device]; wasThere && count > last {
				maxShare = max(maxShare, min(1, (count-last)/seconds/cmp.Or(capacities[device], usual)))
			}
		}
		return maxShare
	}
	return fleet.IO{
		Disk:    busiest(c.diskSeconds, earlier.diskSeconds, nil, 1),
		Network: max(busiest(c.received, earlier.received, c.speed, gigabit), busiest(c.sent, earlier.sent, c.speed, gigabit)),
	}
}
