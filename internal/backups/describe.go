package backups

import (
	"slices"
	"time"

	"slotwise/internal/decision"
	"slotwise/internal/fleet"
	"slotwise/internal/irlate"
	"slotwise/slots"
)

// oldestFigures is far less than a reading may be old, since tasks end within minutes.
const oldestFigures = time.Minute

// describe joins what the polls have counted with what the hook knows.
func (r *round) describe(records []decision.Straggler) irlate.Cluster {
	c := irlate.Cluster{Rules: r.Settings.BackupRules()}
	for _, job := range r.checkIn.BatchJobs {
		figures := r.cluster.Jobs[job.ID].Figures
		for _, stage := range figures.Stages {
			i := slices.IndexFunc(job.Stages, func(known decision.BatchStage) bool { return known.Vertex == stage.Vertex })
			if i >= 0 && job.Stages[i].TakesBackups && stage.HasFigures() && r.now.Sub(figures.At) < oldestFigures {
				r.addStage(&c, stage, job.Stages[i].InputBytes, records)
			}
		}
	}
	r.addNodes(&c)
	for _, record := range records {
		if !record.Backup.IsOpen() {
			continue
		}
		c.Backups++
		if i := slices.IndexFunc(c.Nodes, func(node irlate.Node) bool { return node.Name == record.Target.Node }); i >= 0 {
			c.Nodes[i].Backups++
		}
	}
	return c
}

func (r *round) addStage(c *irlate.Cluster, stage irlate.Stage, inputBytes []int64, records []decision.Straggler) {
	stage.Tasks = slices.Clone(stage.Tasks)
	for i := range stage.Tasks {
		task := &stage.Tasks[i]
		if task.Node = r.nodeOf[task.TaskManager]; task.Subtask >= 0 && task.Subtask < len(inputBytes) {
			task.InputBytes = float64(max(1, inputBytes[task.Subtask]))
		}
		// An attempt gets one backup of ours. Flink's own count against the cap too.
		if record := find(records, stage.Job, stage.Vertex, task.Subtask, task.Attempt); record != nil && record.Hook != "" {
			task.HasBackup = true
		} else if task.HasBackup && !task.Finished {
			c.Backups++
		}
	}
	c.Stages = append(c.Stages, stage)
}

func (r *round) addNodes(c *irlate.Cluster) {
	idle := map[string]map[string]int{}
	for _, job := range r.checkIn.BatchJobs {
		for _, id := range job.IdleSlots {
			if idle[id] == nil {
				idle[id] = map[string]int{}
			}
			idle[id][job.ID]++
		}
	}
	fresh, index := fleet.Freshness{Now: r.now, MaxAge: r.Settings.MaxReadingAge()}, map[string]int{}
	for _, tm := range r.cluster.TaskManagers {
		c.Slots += tm.Slots
		node := r.snapshot.Node(tm.Node)
		if node == nil || node.CheckReading(fresh) != nil {
			continue
		}
		if _, isListed := index[node.Name]; !isListed {
			index[node.Name], c.Nodes = len(c.Nodes), append(c.Nodes, r.nodeFor(node, fresh))
		}
		seats := &c.Nodes[index[node.Name]].Seats
		*seats = append(*seats, irlate.Seat{TaskManager: tm.ID, Free: tm.Slots - tm.Occupancy.Latest(), Idle: idle[tm.ID]})
	}
}

func (r *round) nodeFor(node *fleet.Node, fresh fleet.Freshness) irlate.Node {
	options := r.Settings.Options()
	options.Policy, options.Withhold = slots.Headroom, r.Settings.Withholds(0) // CPU is in the load, so only memory gates.
	return irlate.Node{
		Name: node.Name, CPU: min(1, node.CPUShare(fresh)), Memory: min(1, float64(node.Reading.Usage.Memory)/float64(max(1, node.Allocatable.Memory))),
		Disk: node.IO.Disk, Network: node.IO.Network, History: r.histories[node.Name],
		Barred: slots.Assess([]slots.Node{node.ForPlan(fresh)}, options)[0].State != slots.Open || r.Quarantines.Of(node.Name, r.now) != nil,
	}
}
