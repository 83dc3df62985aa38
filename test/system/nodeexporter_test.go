package system

import (
	"net"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"slotwise/internal/source/nodeexporter"
)

// findProgram is for programs that only root can install. It skips the test if one is missing, except in CI.
func findProgram(t *testing.T, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	require.NoError(t, err)
	return path
}

func TestTheRealNodeExporterIsRead(t *testing.T) {
	program := findProgram(t, "prometheus-node-exporter")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	address := listener.Addr().String()
	exporter := exec.CommandContext(t.Context(), program, "--web.listen-address", address)
	require.NoError(t, exporter.Start())
	t.Cleanup(func() { _ = exporter.Wait() })

	node, err := nodeexporter.New("here", "http://"+address)
	require.NoError(t, err)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		report, err := node.Poll(t.Context())
		require.NoError(c, err)
		machine, reading := report.Machines[0], report.Readings["here"]
		require.NoError(c, reading.Check(time.Now(), machine.Capacity))
		require.Positive(c, machine.Allocatable.CPU)
		require.Positive(c, reading.Usage.Memory)
		require.Contains(c, report.LoadAverages, "here")
		require.Less(c, reading.Usage.Memory, machine.Allocatable.Memory)
	}, time.Minute, 100*time.Millisecond)
}
