package kubelab

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"slotwise/test/lab"
)

const victimVariable = "KUBELAB_VICTIM"

func TestAKilledLabLeavesNothingBehind(t *testing.T) {
	lab.NeedsRoot(t, "for kubelets")
	if os.Getenv(victimVariable) != "" {
		c, err := Start(t.Context(), nil, 0.5)
		require.NoError(t, err)
		require.NoError(t, c.SetNeighbours(t.Context(), Neighbour{Node: "a", IsNoisy: true}))
		fmt.Println(c.Lab.Dir, c.cgroups.dir("cpu", "a"))
		<-t.Context().Done()
	}
	victim := exec.Command(os.Args[0], "-test.run", t.Name(), "-test.timeout=5m")
	victim.Env = append(os.Environ(), victimVariable+"=1")
	output, err := victim.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, victim.Start())
	line, err := bufio.NewReader(output).ReadString('\n')
	require.NoError(t, err)
	dir, group, _ := strings.Cut(strings.TrimSpace(line), " ")
	require.DirExists(t, group+"/kubepods/burstable", line)

	require.NoError(t, victim.Process.Kill())
	require.Error(t, victim.Wait())
	// A group goes only when its processes have, and the namespaces go with those.
	require.NoError(t, lab.Await(t.Context(), time.Minute, func() error {
		groups, _ := filepath.Glob(filepath.Join(filepath.Dir(group), filepath.Base(dir)+"*"))
		if _, err := os.Stat(dir); err == nil || len(groups) > 0 {
			return errors.New("its files or its cgroups are still there")
		}
		return nil
	}))
}

func TestATraceIsStretchedAndScaled(t *testing.T) {
	path := filepath.Join(t.TempDir(), "trace.csv")
	require.NoError(t, os.WriteFile(path, []byte("time,passengers\n00:00,10\n00:30,40\n"), 0o600))
	input, err := Trace(path, time.Minute, 1000)
	require.NoError(t, err)
	require.Equal(t, []float64{250, 1000, 1000}, []float64{input.Rate(29 * time.Second), input.Rate(30 * time.Second), input.Rate(time.Hour)})
}
