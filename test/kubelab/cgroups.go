package kubelab

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
	core "k8s.io/api/core/v1"

	"slotwise/test/lab"
)

// ErrUnsupported means that this machine or this user can't run kubelets.
var ErrUnsupported = errors.New("real kubelets need root, and cgroups of version 1")

const cgroupMount = "/sys/fs/cgroup"

// cgroups has, for each hierarchy, the start of the paths of the lab's groups. They are children of this process's own
// group, so whatever limits it also limits the nodes.
type cgroups []hierarchy

type hierarchy struct {
	controllers []string
	prefix      string
}

// dirName is that of the hierarchy's mount.
func (h hierarchy) dirName() string {
	return strings.TrimPrefix(strings.Join(h.controllers, ","), "name=")
}

func ownHierarchies() ([]procfs.Cgroup, error) {
	self, err := procfs.Self()
	if err != nil {
		return nil, err
	}
	all, err := self.Cgroups()
	return slices.DeleteFunc(all, func(own procfs.Cgroup) bool { return own.HierarchyID == 0 }), err
}

func newCgroups(l *lab.Lab) (groups cgroups, _ error) {
	all, err := ownHierarchies()
	if err != nil || len(all) == 0 || os.Geteuid() != 0 {
		return nil, errors.Join(ErrUnsupported, err)
	}
	arguments := []string{l.Dir}
	for _, own := range all {
		h := hierarchy{controllers: own.Controllers}
		h.prefix = filepath.Join(cgroupMount, h.dirName(), own.Path, filepath.Base(l.Dir)+"-")
		groups = append(groups, h)
		arguments = append(arguments, h.prefix)
	}
	return groups, startJanitor(l, arguments)
}

// dir is the node's group for a controller.
func (c cgroups) dir(controller, node string) string {
	i := slices.IndexFunc(c, func(h hierarchy) bool { return slices.Contains(h.controllers, controller) })
	return c[i].prefix + node
}

// confine makes a node's groups, and puts its first process into them.
func (c cgroups) confine(node *Node, pid int) (err error) {
	write := func(dir, file string, value any) {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, file), fmt.Append(nil, value), 0))
	}
	for _, h := range c {
		err = errors.Join(err, os.Mkdir(h.prefix+node.Name, 0o755))
	}
	cpu, cpuset := c.dir("cpu", node.Name), c.dir("cpuset", node.Name)
	for _, file := range []string{"cpuset.mems", "cpuset.cpus"} {
		inherited, readErr := os.ReadFile(filepath.Join(filepath.Dir(cpuset), file))
		err = errors.Join(err, readErr)
		write(cpuset, file, string(inherited))
	}
	if node.isWorker() {
		const periodMicros, aboveAllOtherWork = 100_000, 100_000
		// Weights act only between threads that want the same core.
		write(cpuset, "cpuset.cpus", node.core)
		write(cpu, "cpu.cfs_quota_us", math.Round(node.Cores*periodMicros))
		write(cpu, "cpu.shares", aboveAllOtherWork)
	} else {
		const likeFiveProcesses = 5 * 1024
		write(cpu, "cpu.shares", likeFiveProcesses)
	}
	for _, h := range c {
		write(h.prefix+node.Name, "cgroup.procs", pid)
	}
	return err
}

// podDir is the pod's group below its node's. The kubelet puts a Guaranteed pod one level higher than others.
func (c cgroups) podDir(controller string, pod core.Pod) string {
	class := strings.ToLower(string(pod.Status.QOSClass))
	if pod.Status.QOSClass == core.PodQOSGuaranteed {
		class = ""
	}
	return filepath.Join(c.dir(controller, pod.Spec.NodeName), "kubepods", class, "pod"+string(pod.UID))
}

// CPUSeconds is what the pods have used, by the kernel's count.
func (c *Cluster) CPUSeconds(pods ...core.Pod) (seconds float64, _ error) {
	for _, pod := range pods {
		content, err := os.ReadFile(filepath.Join(c.cgroups.podDir("cpuacct", pod), "cpuacct.usage"))
		if err != nil {
			return 0, err
		}
		nanos, err := strconv.ParseFloat(strings.TrimSpace(string(content)), 64)
		if err != nil {
			return 0, err
		}
		seconds += nanos / 1e9
	}
	return seconds, nil
}

// ThreadSeconds is the CPU time of each living thread of the pods whose name has the prefix.
func (c *Cluster) ThreadSeconds(prefix string, pods ...core.Pod) map[int]float64 {
	byThread := map[int]float64{}
	for _, pod := range pods {
		lists, _ := filepath.Glob(filepath.Join(c.cgroups.podDir("cpuacct", pod), "*", "cgroup.procs"))
		for _, list := range lists {
			// A container or a process may end at any moment, and is then left out.
			content, _ := os.ReadFile(list)
			for process := range strings.FieldsSeq(string(content)) {
				pid, _ := strconv.Atoi(process)
				_ = lab.ThreadSeconds(pid, prefix, byThread)
			}
		}
	}
	return byThread
}
