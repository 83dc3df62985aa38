package mover

import (
	"cmp"
	"maps"
	"slices"

	"slotwise/internal/fleet"
	"slotwise/internal/moves"
	"slotwise/internal/podfit"
	"slotwise/scoring"
	"slotwise/slots"
)

// describe gives a case the nodes, as the move's job sees them.
func (s *scene) describe(c *moves.Case, move moves.Move, approved []moves.Move) {
	job, hosts := s.cluster.Jobs[move.Job], map[string]*moves.Host{}
	host := func(name string) *moves.Host {
		if hosts[name] == nil {
			hosts[name] = &moves.Host{Node: name, Barred: s.bars(name, move)}
			if s.Settings.MoveLimits().LeftLately(move, name, approved, s.now) {
				hosts[name].Barred = "is a node that the job left lately"
			}
			if node := s.snapshot.Node(name); node != nil {
				hosts[name].Allocatable, hosts[name].Others = node.Allocatable.CPU, node.Allocatable.CPU
				if node.CheckReading(s.fresh()) == nil {
					hosts[name].Others = node.Reading.Usage.CPU
				}
			}
		}
		return hosts[name]
	}
	var replacement *podfit.Needs
	for i, tm := range s.cluster.TaskManagers {
		h := host(nodeOf(tm))
		whole, own := s.cpuOf(&s.cluster.TaskManagers[i], job)
		seat := moves.Seat{TaskManager: tm.ID, Held: tm.SlotsByJob[job.ID], Free: tm.Slots - tm.Occupancy.Latest()}
		if tm.Pod != nil && tm.Pod.CPULimit > 0 {
			seat.Limit = max(tm.Pod.CPULimit-(whole-own), tm.Pod.CPULimit/100)
		}
		if tm.Pod != nil && tm.Pod.Replaceable != nil {
			replacement, c.PodSlots, c.PodLimit = tm.Pod.Replaceable, tm.Slots, tm.Pod.CPULimit
		}
		h.Seats, h.Others = append(h.Seats, seat), max(0, h.Others-own)
	}
	for _, node := range s.snapshot.Nodes {
		if replacement != nil && node.Offer != nil {
			h := host(node.Name)
			h.PodRoom, h.NoPod = replacement.Room(node.Offer, s.snapshot.Requested(node.Name))
		}
	}
	cpu, held := s.usage(job, move.From)
	c.SlotCPU = cpu / scoring.Cores(held)
	for _, name := range slices.Sorted(maps.Keys(hosts)) {
		c.Hosts = append(c.Hosts, *hosts[name])
	}
}

// bars says why a node may take none of a move's slots, or returns "".
func (s *scene) bars(name string, move moves.Move) string {
	node, planned := s.snapshot.Node(name), slots.Node{}
	if node != nil {
		planned = node.ForPlan(s.fresh())
	}
	options := s.Settings.Options()
	options.Policy = slots.Headroom // CPU is weighed, so only memory gates.
	switch assessment := slots.Assess([]slots.Node{planned}, options)[0]; {
	case name == move.From:
		return "is the node to leave"
	case s.Quarantines.Of(name, s.now) != nil:
		return "is quarantined"
	case node != nil && node.Offer != nil && node.Offer.Leaving():
		return "is about to be removed by the autoscaler"
	case assessment.State == slots.Unavailable:
		return "is " + assessment.Reason
	case assessment.State == slots.Gated, assessment.State == slots.Unknown && !move.Drain:
		return "has " + assessment.Reason
	}
	return ""
}

// usage is the CPU and the slots that a job has on a node.
func (s *scene) usage(job fleet.Job, node string) (cpu scoring.Cores, held int) {
	for i, tm := range s.cluster.TaskManagers {
		if nodeOf(tm) == node {
			_, own := s.cpuOf(&s.cluster.TaskManagers[i], job)
			cpu, held = cpu+own, held+tm.SlotsByJob[job.ID]
		}
	}
	return cpu, held
}

// cpuOf takes a JVM's own word before an estimate, which would put a new neighbour down to Flink.
func (s *scene) cpuOf(tm *fleet.TaskManager, job fleet.Job) (whole, jobs scoring.Cores) {
	whole, _ = s.snapshot.TaskManagerCPU(tm, s.fresh())
	if _, isMeasured := s.snapshot.MeasuredCPU(tm.Location, s.fresh()); !isMeasured {
		whole = cmp.Or(job.Figures.JVMCPU[tm.ID], whole)
	}
	return whole, whole * scoring.Cores(tm.SlotsByJob[job.ID]) / scoring.Cores(max(1, tm.Occupancy.Latest()))
}
