package irlate

import (
	"cmp"
	"slices"

	"slotwise/internal/fleet"
	"slotwise/internal/record"
)

// Node is a node with a valid reading.
type Node struct {
	Name string
	// These are shares in use. Disk and Network are 0 where no source gives them.
	CPU, Memory, Disk, Network float64
	record.TaskHistory
	// Barred keeps backups off the node.
	Barred bool
	// Backups is how many run there, or are on their way.
	Backups int
	Seats   []Seat
}

// Seat is a TaskManager.
type Seat struct {
	TaskManager string
	Free        int
	// Idle is by job: the slots that it holds and does not use.
	Idle map[string]int
}

// ClassOf is IO-bound if, on some node, concurrent tasks × bytes moved / task time reaches the disk's bandwidth.
func ClassOf(s fleet.Stage, rules Rules) record.StageClass {
	var speeds []float64
	concurrent := map[string]int{}
	maxConcurrent := 1
	for _, t := range s.Tasks {
		if t.CountedSeconds > 0 {
			speeds = append(speeds, t.Bytes/t.CountedSeconds)
		}
		if !t.Finished {
			concurrent[t.Node]++
			maxConcurrent = max(maxConcurrent, concurrent[t.Node])
		}
	}
	if float64(maxConcurrent)*median(speeds) >= rules.DiskBytesPerSecond {
		return record.IOBound
	}
	return record.CPUBound
}

// Load weighs CPU, memory, disk and network by .6/.2/.1/.1, or for an IO-bound stage by .1/.1/.4/.4.
func (n Node) Load(class record.StageClass) float64 {
	if class == record.IOBound {
		return 0.1*n.CPU + 0.1*n.Memory + 0.4*n.Disk + 0.4*n.Network
	}
	return 0.6*n.CPU + 0.2*n.Memory + 0.1*n.Disk + 0.1*n.Network
}

func (n Node) ratio(class record.StageClass) float64 {
	const minLoad = 0.001
	return n.Success() / max(n.Load(class), minLoad)
}

func (n Node) isBetterThan(other Node, class record.StageClass) bool {
	byRatio := cmp.Compare(other.ratio(class), n.ratio(class))
	return cmp.Or(cmp.Compare(n.Backups, other.Backups), byRatio, cmp.Compare(n.Name, other.Name)) < 0
}

// seatFor prefers a slot that the job holds. It returns -1 if there is none at all.
func (n Node) seatFor(job string) int {
	if i := slices.IndexFunc(n.Seats, func(s Seat) bool { return s.Idle[job] > 0 }); i >= 0 {
		return i
	}
	return slices.IndexFunc(n.Seats, func(s Seat) bool { return s.Free > 0 })
}

// takeSlot goes round the nodes that are not slow and less loaded than the straggler's, highest
// success/load ratio first. It returns nil if none has a slot.
func takeSlot(nodes []Node, v record.StragglerVerdict, slowNodes map[string]bool) *record.BackupTarget {
	var best *Node
	for i := range nodes {
		n := &nodes[i]
		if n.Barred || slowNodes[n.Name] || n.Load(v.Class) >= v.Load || n.seatFor(v.Job) < 0 {
			continue
		}
		if best == nil || n.isBetterThan(*best, v.Class) {
			best = n
		}
	}
	if best == nil {
		return nil
	}
	seat := &best.Seats[best.seatFor(v.Job)]
	target := &record.BackupTarget{
		Node: best.Name, TaskManager: seat.TaskManager, Load: best.Load(v.Class), Success: best.Success(), IsIdleSlot: seat.Idle[v.Job] > 0,
	}
	best.Backups++
	if target.IsIdleSlot {
		seat.Idle[v.Job]--
	} else {
		seat.Free--
	}
	return target
}
