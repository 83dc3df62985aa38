package diagnosis_test

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"slotwise/internal/diagnosis"
	"slotwise/internal/fleet"
	"slotwise/scoring"
)

// rig has one job, on TaskManagers that are named like their nodes. Those that hosts lacks are on cool nodes of 4 cores.
type rig struct {
	now     time.Time
	hosts   map[string]diagnosis.Host
	figures fleet.JobFigures
	// job has all but its figures.
	job fleet.Job
}

func (r *rig) Freshness() fleet.Freshness { return fleet.Freshness{Now: r.now, MaxAge: time.Minute} }

func (r *rig) Host(tm *fleet.TaskManager, _ scoring.Cores) diagnosis.Host {
	host := cmp.Or(r.hosts[tm.ID], diagnosis.Host{NodeCPU: 0.3, Supply: 4, Usage: new(scoring.Cores(1))})
	host.Node = tm.ID
	return host
}

func (r *rig) workload() (*diagnosis.Workload, fleet.Job) {
	job := r.job
	job.Figures = r.figures
	job.Figures.At = r.now
	job.Figures.JVMCPU = map[string]scoring.Cores{}
	cluster := &fleet.Cluster{Jobs: map[string]fleet.Job{"": job}}
	for _, id := range []string{"a", "b", "c"} {
		cluster.TaskManagers = append(cluster.TaskManagers, fleet.TaskManager{ID: id})
	}
	return diagnosis.NewWorkload(cluster, r), job
}

func (r *rig) diagnose() diagnosis.Diagnosis {
	workload, job := r.workload()
	return workload.Diagnose(job)
}

// on is a subtask that has long had this rate.
func on(node string, busy, recordsPerSecond float64) fleet.Subtask {
	return fleet.Subtask{
		TaskManager: node, Busy: busy, RecordsPerSecond: recordsPerSecond, UsualRecordsPerSecond: recordsPerSecond, AgeSeconds: 600,
	}
}

func probed(s fleet.Subtask, onCPU, waiting float64) fleet.Subtask {
	s.Thread = &fleet.ThreadTime{OnCPU: onCPU, Waiting: waiting}
	return s
}

func vertexOf(id string, subtasks ...fleet.Subtask) fleet.Vertex {
	subtasks = slices.Clone(subtasks)
	for i := range subtasks {
		subtasks[i].Index = i
	}
	return fleet.Vertex{ID: id, Name: fmt.Sprint("the ", id), IsSource: id == "source", Parallelism: len(subtasks), Subtasks: subtasks}
}

// oneVertex is a job that is only a source.
func oneVertex(subtasks ...fleet.Subtask) fleet.JobFigures {
	return fleet.JobFigures{Vertices: []fleet.Vertex{vertexOf("source", subtasks...)}}
}

// behindASource is a job whose second vertex back-pressures its source.
func behindASource(subtasks ...fleet.Subtask) fleet.JobFigures {
	source := on("c", 0.01, 100)
	source.BackPressured = 0.8
	return fleet.JobFigures{Vertices: []fleet.Vertex{vertexOf("source", source), vertexOf("sink", subtasks...)}}
}

func hostOf(usage, supply, limit scoring.Cores, nodeCPU float64) diagnosis.Host {
	return diagnosis.Host{NodeCPU: nodeCPU, IsHot: nodeCPU >= 0.9, Usage: &usage, Supply: supply, Limit: limit}
}
