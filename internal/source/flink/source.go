// Package flink polls a Flink cluster's TaskManagers and jobs, and the figures of those that run.
package flink

import (
	"context"

	"slotwise/flinkapi"
	"slotwise/internal/fleet"
	"slotwise/internal/source"
)

// New returns the source for one cluster.
func New(cluster string, client *flinkapi.Client) source.Source {
	var slots slotCache
	var meter jobMeter
	return source.Source{
		ID: fleet.SourceID{Kind: fleet.Flink, Name: cluster},
		Poll: func(ctx context.Context) (fleet.Report, error) {
			taskManagers, err := client.TaskManagers(ctx)
			if err != nil {
				return fleet.Report{}, err
			}
			jobs, err := client.Jobs(ctx)
			if err != nil {
				return fleet.Report{}, err
			}
			report := &fleet.FlinkReport{TaskManagers: taskManagers, Jobs: jobs}
			report.SlotsByJob = slots.refresh(ctx, client, report)
			report.Figures = meter.refresh(ctx, client, report)
			return fleet.Report{Flink: report}, nil
		},
	}
}
