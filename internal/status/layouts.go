package status

import (
	"cmp"
	"context"
	"slices"

	"slotwise/internal/plan"
	"slotwise/internal/record"
	"slotwise/internal/store"
	"slotwise/scoring"
	"slotwise/slots/subtasks"
)

// JobLayout is a job with its subtasks on each TaskManager.
type JobLayout struct {
	JobStatus
	plan.Prediction
	Options      []plan.Option       `json:"options"`
	Drawn        plan.Kind           `json:"plannedOption,omitempty" doc:"The kind of the option that is planned"`
	Vertices     []VertexName        `json:"vertices"`
	TaskManagers []TaskManagerLayout `json:"taskManagers" doc:"Empty unless the job's subtasks have been measured, or it has nodes to leave"`
	SpeedUp      float64             `json:"speedUp,omitempty" doc:"How many times as much the job could do under the plan. Absent if there is none."`
	WhyNoPlan    string              `json:"whyNoPlan,omitempty"`
	IsOfOldRun   bool                `json:"measuredInEarlierRun,omitempty" doc:"The costs and loads go with the throughput before the job's last start"`
	// WhyNotApplied is about the settings alone.
	WhyNotApplied string `json:"whyNotApplied,omitempty" doc:"Why a restart would not follow the plan"`
}

// VertexName names a vertex.
type VertexName struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

// TaskManagerLayout is a job's part of one TaskManager.
type TaskManagerLayout struct {
	ID      string  `json:"id"`
	Node    string  `json:"node,omitempty"`
	Now     Burden  `json:"now"`
	Planned *Burden `json:"planned,omitempty"`
}

// Burden is some subtasks on one TaskManager.
type Burden struct {
	Load     float64       `json:"load" doc:"The TaskManager's demand, over the CPU that it can get"`
	Subtasks []SubtaskCost `json:"subtasks"`
}

// SubtaskCost is a subtask with its demand.
type SubtaskCost struct {
	subtasks.Subtask
	CPU scoring.Cores `json:"cpu"`
}

// Job has no side effect. It returns [store.ErrNotFound] unless the cluster's last poll shows the job.
func (s *Service) Job(ctx context.Context, cluster, id string) (JobLayout, error) {
	snapshot := s.Snapshot()
	polled := snapshot.Clusters[cluster]
	if polled == nil || polled.Jobs[id].ID == "" {
		return JobLayout{}, store.ErrNotFound
	}
	view, viewErr := s.ReadOrRecall(ctx, snapshot, record.Query{Cluster: cluster})
	planned, err := s.Plan(ctx, snapshot, plan.Job{Cluster: cluster, ID: id})
	if err := cmp.Or(viewErr, err); err != nil {
		return JobLayout{}, err
	}
	job := JobLayout{JobStatus: statusOf(polled.Jobs[id], cpuOfJobs(view)[id], view.Workload(), s.Verdicts), Options: planned.Options, IsOfOldRun: planned.IsOfAnotherRun}
	job.Prediction = plan.Predict(job.Diagnosis.Verdict, planned)
	job.WhyNotApplied = view.Settings().WhyNoAssignments(view.State().ClusterState.LoadBalanceMode)
	job.Vertices, job.TaskManagers = []VertexName{}, []TaskManagerLayout{}
	for _, vertex := range polled.Jobs[id].Figures.Vertices {
		job.Vertices = append(job.Vertices, VertexName{vertex.ID, vertex.Name})
	}
	if !planned.IsMeasured {
		job.Vertices = []VertexName{{plan.WholeJob, "A slot of the job"}}
	}
	job.draw(planned)
	if polled.Jobs[id].Ended() {
		job.WhyNoPlan, job.How = hasEnded(polled.Jobs[id]), hasEnded(polled.Jobs[id])
	}
	return job, nil
}

// draw shows the placement behind the prediction. If there is none, a rebalance may still give the job more room.
func (j *JobLayout) draw(planned *plan.Plan) {
	predicted := j.Option
	if j.GainsByALoan() {
		predicted = nil
	}
	option := cmp.Or(predicted, planned.Best(), planned.Of(plan.Rebalance), &plan.Option{})
	if option.Placement == nil {
		j.WhyNoPlan = cmp.Or(planned.Unknown, option.WhyNot.Text, j.How)
	} else {
		j.Drawn, j.SpeedUp = option.Kind, option.SpeedUp
	}
	if !planned.IsMeasured && option.To == nil {
		j.Drawn, j.SpeedUp, j.WhyNoPlan = "", 0, planned.Unknown
		return
	}
	now, after := burdensOf(planned.Now, planned.Current, planned.Graph), burdensOf(option.Placement, option.Slots, planned.Graph)
	isListed := map[string]bool{}
	for _, placed := range slices.Concat(planned.Now, option.Placement) {
		id := placed.TaskManager
		described := TaskManagerLayout{ID: id, Node: placed.Node, Now: *cmp.Or(now[id], &Burden{Subtasks: []SubtaskCost{}})}
		if option.Placement != nil {
			described.Planned = cmp.Or(after[id], &Burden{Subtasks: []SubtaskCost{}})
		}
		if !isListed[id] {
			j.TaskManagers = append(j.TaskManagers, described)
		}
		isListed[id] = true
	}
}

// burdensOf are by TaskManager, with the subtasks in the order of the graph.
func burdensOf(placement []record.Placed, filled []subtasks.Slot, graph subtasks.Graph) map[string]*Burden {
	burdens, taskManagers := map[string]*Burden{}, plan.TaskManagersOf(filled)
	for _, placed := range placement {
		burdens[placed.TaskManager] = &Burden{Load: placed.Load}
	}
	for _, vertex := range graph.Vertices {
		for index, cpu := range vertex.CPU {
			subtask := subtasks.Subtask{Vertex: vertex.ID, Index: index}
			if burden := burdens[taskManagers[subtask]]; burden != nil {
				burden.Subtasks = append(burden.Subtasks, SubtaskCost{subtask, cpu})
			}
		}
	}
	return burdens
}
