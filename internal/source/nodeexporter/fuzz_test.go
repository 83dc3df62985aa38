package nodeexporter

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func FuzzTwoPagesAreRefusedOrGiveSharesOfTheNode(f *testing.F) {
	page := func(count string) string {
		return strings.ReplaceAll(`node_cpu_seconds_total{cpu="0",mode="idle"} N
node_cpu_seconds_total{cpu="0",mode="user"} N
node_memory_MemTotal_bytes 100
node_memory_MemAvailable_bytes N
node_disk_io_time_seconds_total{device="a"} N
`, "N\n", count+"\n")
	}
	f.Add(page("1"), page("2"))
	f.Fuzz(func(t *testing.T, first, second string) {
		earlier, badFirst := parseSample(strings.NewReader(first), time.Unix(0, 0))
		later, badSecond := parseSample(strings.NewReader(second), time.Unix(5, 0))
		if badFirst != nil || badSecond != nil {
			return
		}
		if allocatable, reading, err := later.since(earlier); err == nil {
			require.True(t, reading.Usage.CPU >= 0 && reading.Usage.CPU <= 1.05*allocatable.CPU+0.05, "%v of %v", reading.Usage.CPU, allocatable.CPU)
			require.InDelta(t, 0.5, later.io.since(earlier.io, 5).Disk, 0.5)
		}
	})
}
