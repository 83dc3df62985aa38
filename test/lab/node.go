package lab

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"
)

// NodeSpec describes a node. Memory is only reported, not enforced, and is 4 GiB if zero.
type NodeSpec struct {
	Name   string
	Cores  float64
	Memory int64
}

// Node is a group of processes that share a CPU budget.
type Node struct {
	NodeSpec
	// Address is the node's own, in 127.0.0.0/8.
	Address     string
	ExporterURL string

	lab     *Lab
	mutex   sync.Mutex
	limiter limiter
	members []*member
	budget  float64
	// stolen is the share of the budget that a node on cgroups does not get.
	stolen float64
	// isLifted is true while the node may use the whole machine.
	isLifted bool
	distort  func(*KubeletPage)
}

// limiter keeps a node's members within its budget. Its callers hold the node's mutex.
type limiter interface {
	// apply is called after each change to the budget or the members.
	apply() error
	counters() (cpuCounters, error)
}

// cpuCounters are CPU-seconds since the node began. Stolen is the part of the machine that is not the node's.
type cpuCounters struct{ busy, idle, stolen float64 }

// CPU is a pod's request and limit, in cores. Each is 0 if there is none. Only nodes on cgroups enforce them.
type CPU struct{ Request, Limit float64 }

// Work says how a process runs on a node. It is a pod of this name, unless IsOutsidePods is set.
type Work struct {
	Name string
	CPU
	// IsOutsidePods makes it a daemon of the node, of which Kubernetes knows nothing. It has no request.
	IsOutsidePods bool
}

type member struct {
	*Process
	Work
	// share is the part of the budget that StartNeighbour gave it, or 0.
	share float64
	began time.Time
}

// isReported is false for work that shows only in the node's total.
func (m *member) isReported() bool { return m.share == 0 && !m.IsOutsidePods }

// Spin is a command that takes all that it can get of one core.
func Spin() []string { return []string{"sh", "-c", "while :; do :; done"} }

// AddNode starts a node with its budget in force.
func (l *Lab) AddNode(spec NodeSpec) (*Node, error) {
	spec.Memory = cmp.Or(spec.Memory, 4<<30)
	n := &Node{NodeSpec: spec, Address: fmt.Sprint("127.0.0.", 11+len(l.Nodes)), lab: l, budget: spec.Cores}
	if l.cgroups == nil {
		n.limiter = startThrottle(n)
		l.Nodes = append(l.Nodes, n)
		return n, n.serveExporter()
	}
	limiter, err := newCgroupNode(n)
	if err != nil {
		return nil, err
	}
	n.limiter = limiter
	l.Nodes = append(l.Nodes, n)
	return n, errors.Join(l.Resize(nil), n.serveExporter())
}

// SetCores changes the budget of a node that is not on cgroups. Kubernetes keeps the allocatable CPU that it was told first.
func (n *Node) SetCores(cores float64) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	n.budget = cores
}

// Steal takes a share of its CPU from a node on cgroups, as a hypervisor may. No reading shows that. 0 ends it.
func (n *Node) Steal(share float64) error {
	return n.change(func() { n.stolen = share })
}

// quota is what the node really gets of its budget.
func (n *Node) quota() float64 { return n.budget * (1 - n.stolen) }

// cores is the budget that is in force.
func (n *Node) cores() float64 {
	if n.isLifted {
		return float64(runtime.NumCPU())
	}
	return n.budget
}

// change makes an edit to the node, and puts it in force.
func (n *Node) change(edit func()) error {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	edit()
	n.members = slices.DeleteFunc(n.members, (*member).hasExited)
	if err := n.limiter.apply(); err != nil {
		return fmt.Errorf("node %s: %w", n.Name, err)
	}
	return nil
}

// Unthrottled lifts all budgets and limits during work, so that JVMs start and warm up quickly.
func (l *Lab) Unthrottled(work func() error) (err error) {
	for _, n := range l.Nodes {
		var wasLifted bool
		defer func() { err = errors.Join(err, n.change(func() { n.isLifted = wasLifted })) }()
		if err := n.change(func() { wasLifted, n.isLifted = n.isLifted, true }); err != nil {
			return err
		}
	}
	return work()
}

// Start runs a command on the node, until it is killed. [Kubernetes.Publish] makes its pod known.
func (n *Node) Start(work Work, command ...string) (*Process, error) {
	return n.start(member{Work: work}, command)
}

// StartNeighbour starts a process that burns a share of the budget, until it is killed. On cgroups
// that share is its request and its limit. Kubernetes is not told of it.
func (n *Node) StartNeighbour(share float64) (*Process, error) {
	cpu := CPU{Request: share * n.Cores, Limit: share * n.Cores}
	return n.start(member{Work: Work{Name: "neighbour-" + n.Name, CPU: cpu}, share: share}, Spin())
}

// start runs a process at a low priority, so that it can't starve the throttle or the JobManager, which stand for other machines.
// In a cgroup of its own, that priority has no effect.
func (n *Node) start(m member, command []string) (_ *Process, err error) {
	m.began = time.Now()
	m.Process, err = n.lab.Start(m.Name, "nice", append([]string{"-n", "5"}, command...)...)
	if err != nil {
		return nil, err
	}
	return m.Process, n.change(func() { n.members = append(n.members, &m) })
}

// SetTaskManagerCPU changes the request and limit of the node's TaskManager, whose JVM stays up.
func (n *Node) SetTaskManagerCPU(cpu CPU) error {
	return n.change(func() {
		for _, m := range n.members {
			if m.Name == n.TaskManagerID() {
				m.CPU = cpu
			}
		}
	})
}

func (n *Node) neighbourCores() (cores float64) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	for _, m := range n.members {
		if !m.hasExited() {
			cores += m.share * n.cores()
		}
	}
	return cores
}

// Usage reads the counters that the node's kubelet reports.
func (n *Node) Usage() (KubeletPage, error) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	return n.usage()
}
