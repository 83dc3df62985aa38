package lab

import (
	"context"
	"runtime"
	"syscall"
	"time"
)

const (
	throttleTick = 10 * time.Millisecond
	// burstSeconds is how much of its budget a node may use at once. It is the period of a cgroup's quota.
	burstSeconds = 0.1
)

// throttle is the limiter that needs no root: it stops a node's processes while they are over the
// budget. A neighbour always gets its share, and requests and limits have no effect.
type throttle struct {
	node     *Node
	budget   bucket
	accounts map[*member]*account
	total    cpuCounters
}

type account struct {
	own        bucket
	cpuSeconds float64
	isStopped  bool
}

// bucket holds the CPU-seconds that were used and that the budget has yet to cover.
type bucket struct{ cores, debt float64 }

func (b *bucket) drain(used, elapsed float64) (covered float64) {
	covered = min(b.debt+used, b.cores*elapsed)
	b.debt += used - covered
	return covered
}

func startThrottle(n *Node) *throttle {
	t := &throttle{node: n, accounts: map[*member]*account{}}
	ctx, cancel := context.WithCancel(context.Background())
	n.lab.OnClose(cancel)
	go func() {
		ticks := time.Tick(throttleTick)
		for last := time.Now(); ctx.Err() == nil; {
			<-ticks
			now := time.Now()
			t.tick(now.Sub(last).Seconds())
			last = now
		}
	}()
	return t
}

// apply leaves the change to the next tick.
func (t *throttle) apply() error { return nil }

func (t *throttle) counters() (cpuCounters, error) { return t.total, nil }

func (t *throttle) tick(elapsed float64) {
	t.node.mutex.Lock()
	defer t.node.mutex.Unlock()
	cores := t.node.cores()
	if cores != t.budget.cores {
		t.budget = bucket{cores: cores}
	}
	var used float64
	for _, m := range t.node.members {
		if t.accounts[m] == nil {
			t.accounts[m] = &account{}
		}
		a := t.accounts[m]
		if total, err := m.CPUSeconds(); err == nil && !m.hasExited() {
			a.own.cores = m.share * cores
			a.own.drain(total-a.cpuSeconds, elapsed)
			used += total - a.cpuSeconds
			a.cpuSeconds = total
		}
	}
	covered := t.budget.drain(used, elapsed)
	t.total.busy += covered
	t.total.idle += cores*elapsed - covered
	t.total.stolen += max(0, float64(runtime.NumCPU())-cores) * elapsed

	for _, m := range t.node.members {
		if a := t.accounts[m]; m.share > 0 {
			a.hold(m, a.own.debt > a.own.cores*burstSeconds/2) // The other half of the burst is the TaskManagers'.
		} else {
			a.hold(m, t.budget.debt > cores*burstSeconds)
		}
	}
}

func (a *account) hold(m *member, stop bool) {
	switch {
	case stop && !a.isStopped:
		m.Signal(syscall.SIGSTOP)
	case !stop && a.isStopped:
		m.Signal(syscall.SIGCONT)
	}
	a.isStopped = stop
}
