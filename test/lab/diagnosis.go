package lab

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"slotwise/internal/record"
	"slotwise/internal/status"
)

// Patient is an endless stream with a chosen ailment.
type Patient struct {
	// Name is "Patient" if it is empty.
	Name            string
	EventsPerSecond int
	// Work is CPU time. Both are for each event.
	Work, Sleep time.Duration
	// SkewPercent of the events go to one key.
	SkewPercent int
	// BacklogGrowth is by source subtask and second. If it is nil, the source gives no backlog.
	BacklogGrowth *int
	IsOneVertex   bool
}

// Job runs the patient.
func (p Patient) Job(parallelism int) JobSpec {
	return JobSpec{Class: "Patient", Parallelism: parallelism, Arguments: []string{
		cmp.Or(p.Name, "Patient"), strconv.Itoa(p.EventsPerSecond), fmt.Sprint(p.Work.Microseconds()), fmt.Sprint(p.Sleep.Milliseconds()),
		strconv.Itoa(p.SkewPercent), strconv.Itoa(*cmp.Or(p.BacklogGrowth, new(-1))), strconv.FormatBool(p.IsOneVertex),
	}}
}

// FlagsThatHideTheProbe make a service poll this cluster as if it had no probe, so that one job can be watched both ways at once.
func (f *Flink) FlagsThatHideTheProbe() ([]string, error) {
	rest := f.rest
	server, err := f.lab.newServer("127.0.0.1", func(w http.ResponseWriter, request *http.Request) {
		reply, err := rest.R().SetContext(request.Context()).Get(request.URL.RequestURI())
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		w.WriteHeader(reply.StatusCode())
		_, _ = w.Write(bytes.ReplaceAll(reply.Body(), []byte("slotwise."), []byte("hidden.")))
	})
	if err != nil {
		return nil, err
	}
	server.Start()
	return []string{"--flink", Cluster + "=" + server.URL}, nil
}

// Job is a running job as the service sees it. It is empty until a poll has shown the job.
func (s *Service) Job(ctx context.Context, job Job) (status.JobStatus, error) {
	var cluster status.ClusterStatus
	if err := s.Call(ctx, http.MethodGet, "/api/v1/clusters/"+Cluster, nil, &cluster); err != nil {
		return status.JobStatus{}, err
	}
	for _, listed := range cluster.Jobs {
		if listed.ID == job.ID {
			return listed, nil
		}
	}
	return status.JobStatus{}, nil
}

// AwaitJob waits until the job passes the check.
func (s *Service) AwaitJob(ctx context.Context, job Job, passes func(status.JobStatus) bool) (found status.JobStatus, err error) {
	err = Await(ctx, 2*time.Minute, func() error {
		found, err = s.Job(ctx, job)
		if err == nil && !passes(found) {
			described, _ := json.Marshal(found)
			return fmt.Errorf("the job is %s", described)
		}
		return err
	})
	return found, err
}

// AwaitDemands waits until the service has stored what the subtasks of a job of this name use.
func (s *Service) AwaitDemands(ctx context.Context, jobName string) ([]record.VertexDemand, error) {
	var stored struct{ Vertices []record.VertexDemand }
	err := Await(ctx, 2*time.Minute, func() error {
		err := s.Call(ctx, http.MethodGet, "/api/v1/clusters/"+Cluster+"/demands?job="+url.QueryEscape(jobName), nil, &stored)
		if err == nil && len(stored.Vertices) == 0 {
			return errors.New("no demand is stored")
		}
		return err
	})
	return stored.Vertices, err
}
