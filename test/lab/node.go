package lab

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"time"
)

const (
	throttleTick = 10 * time.Millisecond
	// burstSeconds is how much of its budget a node may use at once. It is the period of a cgroup's quota.
	burstSeconds = 0.1
)

// NodeSpec describes a node. Memory is only reported, not enforced, and is 4 GiB if zero.
type NodeSpec struct {
	Name   string
	Cores  float64
	Memory int64
}

// Node is a group of processes that share a CPU budget. They are stopped while they are over it.
type Node struct {
	NodeSpec
	// Address is the node's own, in 127.0.0.0/8.
	Address     string
	ExporterURL string

	lab     *Lab
	mutex   sync.Mutex
	members []*member
	budget  bucket
	// The counters are CPU-seconds since the node began.
	busy, idle, stolen float64
	distort            func(*KubeletPage)
}

type member struct {
	*Process
	// share is a neighbour's part of the budget, and 0 for a TaskManager, which takes what is left.
	share      float64
	own        bucket
	cpuSeconds float64
	stopped    bool
	began      time.Time
}

// bucket holds the CPU-seconds that were used and that the budget has yet to cover.
type bucket struct{ cores, debt float64 }

func (b *bucket) drain(used, elapsed float64) (covered float64) {
	covered = min(b.debt+used, b.cores*elapsed)
	b.debt += used - covered
	return covered
}

// AddNode starts a node with its budget in force.
func (l *Lab) AddNode(spec NodeSpec) (*Node, error) {
	spec.Memory = cmp.Or(spec.Memory, 4<<30)
	n := &Node{NodeSpec: spec, Address: fmt.Sprint("127.0.0.", 11+len(l.Nodes)), lab: l, budget: bucket{cores: spec.Cores}}
	ctx, cancel := context.WithCancel(context.Background())
	l.onClose(cancel)
	go n.throttle(ctx)
	l.Nodes = append(l.Nodes, n)
	return n, n.serveExporter()
}

// SetCores changes the budget. Kubernetes keeps the allocatable CPU that it was told first.
func (n *Node) SetCores(cores float64) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	n.budget = bucket{cores: cores}
}

// Unthrottled lifts all budgets during work, so that JVMs start and warm up quickly.
func (l *Lab) Unthrottled(work func() error) error {
	for _, n := range l.Nodes {
		n.mutex.Lock()
		defer n.SetCores(n.budget.cores)
		n.budget = bucket{cores: float64(runtime.NumCPU())}
		n.mutex.Unlock()
	}
	return work()
}

// StartNeighbour starts a process that burns a share of the budget, until it is killed.
func (n *Node) StartNeighbour(share float64) (*Process, error) {
	return n.start("neighbour-"+n.Name, share, "sh", "-c", "while :; do :; done")
}

func (n *Node) neighbourCores() (cores float64) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	for _, m := range n.members {
		if !m.hasExited() {
			cores += m.share * n.budget.cores
		}
	}
	return cores
}

// Used returns a function that gives the share of its budget that the node has used since this call.
func (n *Node) Used() func() float64 {
	read := func() (busy, idle float64) {
		n.mutex.Lock()
		defer n.mutex.Unlock()
		return n.busy, n.idle
	}
	busyBefore, idleBefore := read()
	return func() float64 {
		busy, idle := read()
		return (busy - busyBefore) / (busy - busyBefore + idle - idleBefore)
	}
}

// start runs a process at a low priority, so that it can't starve the throttle or the JobManager, which stand for other machines.
func (n *Node) start(name string, share float64, command ...string) (*Process, error) {
	process, err := n.lab.Start(name, "nice", append([]string{"-n", "5"}, command...)...)
	if err == nil {
		n.mutex.Lock()
		defer n.mutex.Unlock()
		n.members = append(n.members, &member{Process: process, share: share, began: time.Now()})
	}
	return process, err
}

func (n *Node) throttle(ctx context.Context) {
	ticks := time.Tick(throttleTick)
	for last := time.Now(); ctx.Err() == nil; {
		<-ticks
		now := time.Now()
		n.account(now.Sub(last).Seconds())
		last = now
	}
}

func (n *Node) account(elapsed float64) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	n.members = slices.DeleteFunc(n.members, (*member).hasExited)
	var used float64
	for _, m := range n.members {
		if total, err := m.CPUSeconds(); err == nil {
			m.own.cores = m.share * n.budget.cores
			m.own.drain(total-m.cpuSeconds, elapsed)
			used += total - m.cpuSeconds
			m.cpuSeconds = total
		}
	}
	covered := n.budget.drain(used, elapsed)
	n.busy += covered
	n.idle += n.budget.cores*elapsed - covered
	n.stolen += max(0, float64(runtime.NumCPU())-n.budget.cores) * elapsed

	for _, m := range n.members {
		if m.share > 0 {
			m.hold(m.own.debt > m.own.cores*burstSeconds/2) // The other half of the burst is the TaskManagers'.
		} else {
			m.hold(n.budget.debt > n.budget.cores*burstSeconds)
		}
	}
}

func (m *member) hold(stop bool) {
	switch {
	case stop && !m.stopped:
		m.Signal(syscall.SIGSTOP)
	case !stop && m.stopped:
		m.Signal(syscall.SIGCONT)
	}
	m.stopped = stop
}
