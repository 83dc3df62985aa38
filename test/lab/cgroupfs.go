package lab

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

const (
	cgroupMount = "/sys/fs/cgroup"
	// quotaPeriodMicros is the kubelet's period, and the kernel's default.
	quotaPeriodMicros = 100_000
)

// ErrNoCgroups means that this user can't make cgroups here.
var ErrNoCgroups = errors.New("nodes on cgroups need root, and a writable " + cgroupMount + " with the cpu and cpuset controllers")

// cgroupFS hides the differences between the two versions of cgroups. A group is a path below the
// mount, whose first element is its node's group.
type cgroupFS interface {
	makeNode(node string) error
	// makeGroup makes a group below a node's, if it is not there yet.
	makeGroup(group string) error
	// setWeight takes the shares of version 1, in which the kubelet counts.
	setWeight(group string, shares int) error
	// setQuota takes 0 for no quota.
	setQuota(group string, cores float64) error
	pin(node, cpus string) error
	join(group string, pid int) error
	cpuSeconds(node string) (float64, error)
	// remove takes a group that has no processes, with all below it.
	remove(group string) error
}

func cgroupsAt(mount string) cgroupFS {
	if _, err := os.Stat(filepath.Join(mount, "cgroup.controllers")); err == nil {
		return cgroupV2(mount)
	}
	return cgroupV1(mount)
}

// cgroupV1 has a tree for each controller. Only the cpu tree has groups below a node's.
type cgroupV1 string

func (v cgroupV1) dir(controller, group string) string {
	return filepath.Join(string(v), controller, group)
}

func (v cgroupV1) makeNode(node string) error {
	for _, controller := range []string{"cpu", "cpuacct", "cpuset"} {
		if err := makeDir(v.dir(controller, node)); err != nil {
			return err
		}
	}
	memoryNodes, err := os.ReadFile(v.dir("cpuset", "cpuset.mems"))
	if err != nil {
		return err
	}
	return writeValue(v.dir("cpuset", node), "cpuset.mems", string(memoryNodes))
}

func (v cgroupV1) makeGroup(group string) error { return makeDir(v.dir("cpu", group)) }

func (v cgroupV1) setWeight(group string, shares int) error {
	return writeValue(v.dir("cpu", group), "cpu.shares", shares)
}

func (v cgroupV1) setQuota(group string, cores float64) error {
	return writeValue(v.dir("cpu", group), "cpu.cfs_quota_us", quotaOf(cores, "-1"))
}

func (v cgroupV1) pin(node, cpus string) error {
	return writeValue(v.dir("cpuset", node), "cpuset.cpus", cpus)
}

func (v cgroupV1) join(group string, pid int) error {
	node, _, _ := strings.Cut(group, "/")
	// The cpu tree goes last, as it is often the same tree as cpuacct.
	return errors.Join(
		writeValue(v.dir("cpuset", node), "cgroup.procs", pid),
		writeValue(v.dir("cpuacct", node), "cgroup.procs", pid),
		writeValue(v.dir("cpu", group), "cgroup.procs", pid))
}

func (v cgroupV1) cpuSeconds(node string) (float64, error) {
	nanos, err := scanFile(filepath.Join(v.dir("cpuacct", node), "cpuacct.usage"), "%f")
	return nanos / 1e9, err
}

func (v cgroupV1) remove(group string) error {
	return errors.Join(RemoveCgroup(v.dir("cpu", group)), RemoveCgroup(v.dir("cpuacct", group)), RemoveCgroup(v.dir("cpuset", group)))
}

// cgroupV2 has one tree.
type cgroupV2 string

func (v cgroupV2) dir(group string) string { return filepath.Join(string(v), group) }

func (v cgroupV2) makeNode(node string) error {
	// The root group is not the lab's to change.
	path := v.dir("cgroup.subtree_control")
	enabled, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	controllers := strings.Fields(string(enabled))
	if !slices.Contains(controllers, "cpu") || !slices.Contains(controllers, "cpuset") {
		return fmt.Errorf("%s lacks a controller: write \"+cpu +cpuset\" to it", path)
	}
	return makeDir(v.dir(node))
}

func (v cgroupV2) makeGroup(group string) error {
	if err := writeValue(v.dir(filepath.Dir(group)), "cgroup.subtree_control", "+cpu"); err != nil {
		return err
	}
	return makeDir(v.dir(group))
}

func (v cgroupV2) setWeight(group string, shares int) error {
	return writeValue(v.dir(group), "cpu.weight", 1+(shares-2)*9999/262142)
}

func (v cgroupV2) setQuota(group string, cores float64) error {
	return writeValue(v.dir(group), "cpu.max", fmt.Sprintf("%s %d", quotaOf(cores, "max"), quotaPeriodMicros))
}

func (v cgroupV2) pin(node, cpus string) error { return writeValue(v.dir(node), "cpuset.cpus", cpus) }

func (v cgroupV2) join(group string, pid int) error {
	return writeValue(v.dir(group), "cgroup.procs", pid)
}

func (v cgroupV2) cpuSeconds(node string) (float64, error) {
	micros, err := scanFile(filepath.Join(v.dir(node), "cpu.stat"), "usage_usec %f")
	return micros / 1e6, err
}

func (v cgroupV2) remove(group string) error { return RemoveCgroup(v.dir(group)) }

func quotaOf(cores float64, none string) string {
	if cores == 0 {
		return none
	}
	return strconv.Itoa(int(math.Round(cores * quotaPeriodMicros)))
}

func makeDir(dir string) error {
	if err := os.Mkdir(dir, 0o755); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

func writeValue(dir, file string, value any) error {
	return os.WriteFile(filepath.Join(dir, file), fmt.Append(nil, value), 0o644)
}

func scanFile(path, format string) (value float64, err error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	_, err = fmt.Sscanf(string(content), format, &value)
	return value, err
}

// RemoveCgroup takes all groups below it too. It removes only directories, as the kernel lets nobody remove a group's files.
func RemoveCgroup(dir string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if entry.IsDir() {
			err = errors.Join(err, RemoveCgroup(filepath.Join(dir, entry.Name())))
		}
	}
	return errors.Join(err, os.Remove(dir))
}
