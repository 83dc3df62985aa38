package nodeexporter

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"slotwise/internal/fleet"
)

func TestDiskAndNetworkAreThoseOfTheBusiestDevice(t *testing.T) {
	at := func(seconds float64) ioCounters {
		s, err := parseSample(strings.NewReader(fmt.Sprintf(`node_cpu_seconds_total{mode="idle"} 1
node_memory_MemTotal_bytes 1
node_memory_MemAvailable_bytes 1
node_disk_io_time_seconds_total{device="sda"} %g
node_disk_io_time_seconds_total{device="sdb"} NaN
node_network_transmit_bytes_total{device="lo"} %g
node_network_transmit_bytes_total{device="eth0"} %g
node_network_speed_bytes{device="eth0"} -125000
`, seconds/2, seconds*1e9, seconds*25e6)), time.Time{})
		require.NoError(t, err)
		return s.io
	}
	require.Equal(t, fleet.IO{Disk: 0.5, Network: 0.2}, at(20).since(at(10), 10))
	require.Zero(t, at(0).since(at(10), 10), "the counters began anew")
}
