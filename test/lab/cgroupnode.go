package lab

import (
	"cmp"
	"errors"
	"fmt"
	"log"
	"maps"
	"math"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// The groups below a node's are those of the kubelet and systemd. Guaranteed pods are children of kubepods.
const (
	systemGroup     = "system"
	podsGroup       = "kubepods"
	burstableGroup  = "kubepods/burstable"
	bestEffortGroup = "kubepods/besteffort"
)

// nodePriority multiplies a node's weight, so that it gets its budget whatever else the machine does.
const nodePriority = 100

// cgroupNode is the limiter under which the kernel shares a node's CPU, as it does between pods.
type cgroupNode struct {
	node  *Node
	files cgroupFS
	group string
	// core is the one that the node is pinned to, since weights act only between threads that want the same core.
	core int
	// groups are where the members are now.
	groups map[*member]string

	total cpuCounters
	// offered is the CPU-seconds that the budget has allowed until countedAt, and cores is the budget since then.
	offered, cores float64
	countedAt      time.Time
}

func newCgroupNode(n *Node) (*cgroupNode, error) {
	c := &cgroupNode{
		node: n, files: n.lab.cgroups, group: filepath.Base(n.lab.Dir) + "-" + n.Name,
		groups: map[*member]string{}, countedAt: time.Now(),
	}
	// The node's processes start later, so the lab kills them before this.
	n.lab.OnClose(func() {
		if err := c.files.remove(c.group); err != nil {
			log.Printf("a cgroup of the lab is left behind: %v", err)
		}
	})
	if err := c.files.makeNode(c.group); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNoCgroups, err)
	}
	for _, group := range []string{systemGroup, podsGroup, burstableGroup, bestEffortGroup} {
		if err := c.files.makeGroup(c.below(group)); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (c *cgroupNode) below(group string) string { return filepath.Join(c.group, group) }

// sharesOf is the kubelet's weight for a request.
func sharesOf(cores float64) int { return max(2, int(math.Round(cores*1000))*1024/1000) }

func (c *cgroupNode) groupOf(m *member) string {
	parent := burstableGroup
	switch {
	case m.IsOutsidePods:
		parent = systemGroup
	case m.Request == 0:
		parent = bestEffortGroup
	case m.Request == m.Limit:
		parent = podsGroup
	}
	return filepath.Join(c.group, parent, fmt.Sprint(m.Name, "-", m.handle.Pid))
}

func (c *cgroupNode) apply() error {
	if _, err := c.counters(); err != nil {
		return err
	}
	c.cores = c.node.cores()
	// Version 1 refuses a quota that is below a child's, so the members have none while the node's changes.
	var err error
	for _, group := range c.groups {
		err = errors.Join(err, c.files.setQuota(group, 0))
	}
	return errors.Join(err, c.applyBudget(), c.moveMembers(), c.applyRequestsAndLimits())
}

func (c *cgroupNode) applyBudget() error {
	budget := c.node.budget
	quota, weight, cores := c.node.quota(), nodePriority*sharesOf(budget), []int{c.core}
	if c.node.isLifted {
		quota, weight, cores = 0, sharesOf(c.cores), machineCores()
	}
	var cpus []string
	for _, core := range cores {
		cpus = append(cpus, strconv.Itoa(core))
	}
	return errors.Join(
		c.files.pin(c.group, strings.Join(cpus, ",")), c.files.setQuota(c.group, quota), c.files.setWeight(c.group, weight),
		c.files.setWeight(c.below(systemGroup), sharesOf(1)), c.files.setWeight(c.below(podsGroup), sharesOf(budget)))
}

// moveMembers puts each member in the group of its class, and removes the groups that this leaves empty.
func (c *cgroupNode) moveMembers() (err error) {
	before := c.groups
	c.groups = map[*member]string{}
	for _, m := range c.node.members {
		group := c.groupOf(m)
		c.groups[m] = group
		if group != before[m] {
			err = errors.Join(err, c.files.makeGroup(group), c.files.join(group, m.handle.Pid))
		}
	}
	for m, group := range before {
		if group != c.groups[m] {
			err = errors.Join(err, c.files.remove(group))
		}
	}
	return err
}

func (c *cgroupNode) applyRequestsAndLimits() (err error) {
	var burstable float64
	for m, group := range c.groups {
		if filepath.Dir(group) == c.below(burstableGroup) {
			burstable += m.Request
		}
		if !m.IsOutsidePods {
			err = errors.Join(err, c.files.setWeight(group, sharesOf(m.Request)))
		}
		if !c.node.isLifted && m.Limit < c.node.quota() {
			err = errors.Join(err, c.files.setQuota(group, m.Limit))
		}
	}
	return errors.Join(err,
		c.files.setWeight(c.below(burstableGroup), sharesOf(burstable)), c.files.setWeight(c.below(bestEffortGroup), sharesOf(0)))
}

func (c *cgroupNode) counters() (cpuCounters, error) {
	busy, err := c.files.cpuSeconds(c.group)
	if err != nil {
		return cpuCounters{}, err
	}
	elapsed := time.Since(c.countedAt).Seconds()
	c.countedAt = time.Now()
	c.offered += c.cores * elapsed
	c.total.busy = busy
	c.total.stolen += (float64(runtime.NumCPU()) - c.cores) * elapsed
	// A node uses its quota early in each period, which must not make a counter fall.
	c.total.idle = max(c.total.idle, c.offered-busy)
	return c.total, nil
}

// Resize gives some nodes on cgroups a new size, and spreads all over the machine's cores anew.
// [Kubernetes.Publish] makes the sizes known.
func (l *Lab) Resize(cores map[*Node]float64) error {
	var sizes []float64
	for _, n := range l.Nodes {
		sizes = append(sizes, cmp.Or(cores[n], n.Cores))
	}
	pins, err := Pins(sizes)
	if err != nil {
		return err
	}
	for i, n := range l.Nodes {
		limiter, isOnCgroups := n.limiter.(*cgroupNode)
		if !isOnCgroups {
			return fmt.Errorf("node %s is not on cgroups", n.Name)
		}
		if err := n.change(func() { n.Cores, n.budget, limiter.core = sizes[i], sizes[i], pins[i] }); err != nil {
			return err
		}
	}
	return nil
}

// Core is the machine's core that a node on cgroups is pinned to.
func (n *Node) Core() int {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	return n.limiter.(*cgroupNode).core //nolint:forcetypeassert // No other node is pinned.
}

// Pins has the machine's core for each node, by the index of its size.
func Pins(sizes []float64) (map[int]int, error) { return spread(sizes, machineCores()) }

// spread gives each node, largest first, the core that has most left.
func spread(sizes []float64, cores []int) (pins map[int]int, err error) {
	const roundingError = 1e-9
	waiting := maps.Collect(slices.All(sizes))
	taken := map[int]float64{}
	pins = map[int]int{}
	for len(waiting) > 0 {
		largest := slices.MaxFunc(slices.Sorted(maps.Keys(waiting)), func(a, b int) int { return cmp.Compare(sizes[a], sizes[b]) })
		core := slices.MinFunc(cores, func(a, b int) int { return cmp.Compare(taken[a], taken[b]) })
		taken[core] += sizes[largest]
		if taken[core] > 1+roundingError {
			return nil, fmt.Errorf("nodes of %v cores don't fit on this machine's %d cores, as each node must lie within one", sizes, len(cores))
		}
		pins[largest] = core
		delete(waiting, largest)
	}
	return pins, nil
}

// machineCores are those that this process may use.
func machineCores() (cores []int) {
	var allowed unix.CPUSet
	_ = unix.SchedGetaffinity(0, &allowed) // It can't fail for the caller itself.
	for core := 0; len(cores) < allowed.Count(); core++ {
		if allowed.IsSet(core) {
			cores = append(cores, core)
		}
	}
	return cores
}
