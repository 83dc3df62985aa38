package trace_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"slotwise/internal/simulate/trace"
)

func FuzzATraceIsRefusedOrHasSharesInOrder(f *testing.F) {
	f.Add([]byte("seconds,node,cpu_percent,memory_percent\n0,s1,35,60\n300,s1,80,\n"))
	f.Add([]byte("\ufeffLoad\r\nNode;Seconds;CPU percent\r\n\"a\";1,5;7 %\r\n"))
	f.Add([]byte("Time,a:9100,b\n2025-03-31 14:00:00,100.3%,\n1743429660000,-0.2,null\n"))
	path := filepath.Join(f.TempDir(), "trace.csv")
	f.Fuzz(func(t *testing.T, file []byte) {
		require.NoError(t, os.WriteFile(path, file, 0o600))
		read, _, _ := trace.Read(path, 4)
		for node, samples := range read.Nodes {
			for i, sample := range samples {
				require.InDelta(t, 0.5, sample.CPU, 0.5, node)
				require.True(t, i == 0 || samples[i-1].Seconds <= sample.Seconds)
			}
			require.Positive(t, read.UntilChange(0))
		}
	})
}
