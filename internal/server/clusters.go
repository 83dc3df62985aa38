package server

import (
	"context"

	"github.com/danielgtaylor/huma/v2"

	"slotwise/internal/protocol"
	"slotwise/internal/record"
	"slotwise/internal/simulate/sweep"
	"slotwise/internal/status"
)

type clusterList struct {
	Clusters []status.ClusterStatus `json:"clusters"`
}

type previewInput struct {
	ClusterPath
	Slots    int     `query:"slots" required:"true" minimum:"0" maximum:"100000"`
	Delta    float64 `query:"delta" minimum:"0" maximum:"1" doc:"In place of the cluster's δ"`
	Policy   string  `query:"policy" doc:"In place of the cluster's policy"`
	Job      string  `query:"job" doc:"A job's name, for its settings and its learned slot CPU"`
	hasDelta bool
}

// Resolve tells δ = 0 from no δ.
func (p *previewInput) Resolve(ctx huma.Context) []error {
	p.hasDelta = ctx.Query("delta") != ""
	return p.ClusterPath.Resolve(ctx)
}

type jobRunsInput struct {
	ClusterPath
	PageQuery
}

type jobRunList struct {
	Runs       []record.JobRun `json:"runs"`
	NextCursor int64           `json:"nextCursor,omitempty" doc:"Absent on the last page"`
}

type demandsInput struct {
	ClusterPath
	Job string `query:"job" required:"true" doc:"The job's name"`
}

type jobInput struct {
	ClusterPath
	Job string `path:"job" maxLength:"256" doc:"The job's id"`
}

type demandList struct {
	Vertices []record.VertexDemand `json:"vertices"`
}

func (s *server) addClusterRoutes() {
	get(s, "/api/v1/clusters/{cluster}/demands", "list-demands", "List what the subtasks of a job were measured to use, newest first",
		func(ctx context.Context, input *demandsInput) (demandList, error) {
			vertices, err := s.Store.Demands(ctx, record.JobName{Cluster: input.Cluster, Name: protocol.CutName(input.Job)})
			return demandList{vertices.For("")}, err
		})
	get(s, "/api/v1/clusters/{cluster}/jobs/{job}", "get-job", "Get a job's subtasks on each TaskManager, as they are and as planned",
		func(ctx context.Context, input *jobInput) (status.JobLayout, error) {
			job, err := s.Status.Job(ctx, input.Cluster, input.Job)
			return job, notFound(err, "job", input.Job)
		})
	get(s, "/api/v1/clusters/{cluster}/runs", "list-job-runs", "List the runs of jobs whose slots were measured, newest first",
		func(ctx context.Context, input *jobRunsInput) (jobRunList, error) {
			runs, cursor, err := pageOf(ctx, &listInput{input.PageQuery, input.Cluster}, s.Store.JobRuns)
			return jobRunList{Runs: runs, NextCursor: cursor}, err
		})
	get(s, "/api/v1/clusters", "list-clusters", "List the Flink clusters",
		func(ctx context.Context, _ *struct{}) (clusterList, error) {
			clusters, err := s.Status.Clusters(ctx)
			return clusterList{clusters}, err
		})
	get(s, "/api/v1/clusters/{cluster}", "get-cluster", "Get a cluster's status, TaskManagers and scores",
		func(ctx context.Context, input *ClusterPath) (status.ClusterStatus, error) {
			cluster, err := s.Status.Cluster(ctx, input.Cluster)
			return cluster, notFound(err, "cluster", input.Cluster)
		})
	get(s, "/api/v1/clusters/{cluster}/sweep", "sweep-delta", "Model each δ on the last day of the cluster's recorded load",
		func(ctx context.Context, input *ClusterPath) (sweep.Result, error) {
			result, err := s.sweeper.Of(ctx, input.Cluster)
			return result, notFound(err, "cluster", input.Cluster)
		})
	get(s, "/api/v1/clusters/{cluster}/preview", "preview", "Plan an ordering with no side effect",
		func(ctx context.Context, input *previewInput) (status.Preview, error) {
			trial := status.Trial{Slots: input.Slots, JobName: input.Job, Policy: input.Policy}
			if input.hasDelta {
				trial.Delta = &input.Delta
			}
			preview, err := s.Status.Preview(ctx, input.Cluster, trial)
			return preview, notFound(err, "cluster", input.Cluster)
		})
}
