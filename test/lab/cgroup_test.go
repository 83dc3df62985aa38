package lab

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestTheKernelSharesANodeOnCgroups(t *testing.T) {
	l, err := NewOnCgroups(NodeSpec{Name: "n", Cores: 0.8})
	if errors.Is(err, ErrNoCgroups) {
		t.Skip(err)
	}
	require.NoError(t, err)
	t.Cleanup(l.Close)
	node := l.Nodes[0]
	_, err = node.Start(Work{Name: node.TaskManagerID()}, Spin()...)
	require.NoError(t, err)
	_, err = node.Start(Work{Name: "neighbour", CPU: CPU{Request: 0.1}}, Spin()...)
	require.NoError(t, err)

	for _, test := range []struct {
		name      string
		cores     float64
		cpu       CPU
		wantShare float64
	}{
		{"requests are weights", 0.8, CPU{Request: 0.3}, 0.75},
		{"a limit caps a pod", 0.8, CPU{Request: 0.4, Limit: 0.4}, 0.5},
		{"a node can shrink below a limit", 0.35, CPU{Request: 0.1, Limit: 0.4}, 0.5},
		{"a pod with no request yields", 0.8, CPU{}, 0},
	} {
		t.Run(test.name, func(t *testing.T) {
			require.NoError(t, errors.Join(l.Resize(map[*Node]float64{node: test.cores}), node.SetTaskManagerCPU(test.cpu)))
			before, err := node.Usage()
			require.NoError(t, err)
			var after KubeletPage
			require.NoError(t, Await(t.Context(), time.Minute, func() (err error) {
				after, err = node.Usage()
				if err == nil && after.Node.CPUSeconds-before.Node.CPUSeconds < 0.8 {
					return errors.New("the work is not done")
				}
				return err
			}))
			used, usedByPod := after.CoresSince(before)
			require.Less(t, used, 1.2*test.cores)
			require.InDelta(t, test.wantShare, usedByPod[node.TaskManagerID()]/used, 0.1)
		})
	}

	groups := func() []string {
		v1, _ := filepath.Glob(filepath.Join(cgroupMount, "*", filepath.Base(l.Dir)+"-*"))
		v2, _ := filepath.Glob(filepath.Join(cgroupMount, filepath.Base(l.Dir)+"-*"))
		return append(v1, v2...)
	}
	require.NotEmpty(t, groups())
	l.Close()
	require.Empty(t, groups())
}

func TestANodeOnCgroupV2HasTheKubeletsWeightsAndQuotas(t *testing.T) {
	mount := t.TempDir()
	require.NoError(t, errors.Join(writeValue(mount, "cgroup.controllers", "cpuset cpu"), writeValue(mount, "cgroup.subtree_control", "cpu")))
	node := &Node{NodeSpec: NodeSpec{Name: "n"}, budget: 0.5, lab: &Lab{Dir: "lab", cgroups: cgroupsAt(mount)}}
	_, err := newCgroupNode(node)
	require.ErrorContains(t, err, "lacks a controller")

	require.NoError(t, writeValue(mount, "cgroup.subtree_control", "cpuset cpu"))
	limiter, err := newCgroupNode(node)
	require.NoError(t, err)
	require.NoError(t, writeValue(mount, "lab-n/cpu.stat", "usage_usec 2500000\nuser_usec 1\n"))
	for i, cpu := range []CPU{{0.3, 0.3}, {0.15, 0}, {}} {
		node.members = append(node.members, &member{Process: &Process{handle: &os.Process{Pid: i}}, Work: Work{Name: "pod", CPU: cpu}})
	}
	require.NoError(t, limiter.apply())
	require.InDelta(t, 2.5, limiter.total.busy, 1e-9)
	for file, want := range map[string]string{
		"cpu.max": "50000 100000", "cpuset.cpus": "0", "cgroup.subtree_control": "+cpu", "kubepods/cpu.weight": "20",
		"kubepods/pod-0/cpu.weight": "12", "kubepods/pod-0/cpu.max": "30000 100000",
		"kubepods/burstable/cpu.weight": "6", "kubepods/burstable/pod-1/cpu.max": "max 100000",
		"kubepods/besteffort/cpu.weight": "1", "kubepods/besteffort/pod-2/cgroup.procs": "2",
	} {
		content, err := os.ReadFile(filepath.Join(mount, "lab-n", file))
		require.NoError(t, err)
		require.Equal(t, want, strings.TrimSpace(string(content)), file)
	}
}

func TestNodesAreSpreadOverTheCoresBySize(t *testing.T) {
	pins, err := spread([]float64{0.33, 0.5, 0.85}, []int{2, 3})
	require.NoError(t, err)
	require.Equal(t, map[int]int{0: 3, 1: 3, 2: 2}, pins)
	for _, sizes := range [][]float64{{1.5}, {0.6, 0.6, 0.6}} {
		_, err := spread(sizes, []int{0, 1})
		require.ErrorContains(t, err, fmt.Sprintf("nodes of %v cores don't fit", sizes))
	}
}
