package main

import (
	"context"
	"fmt"
	"slices"

	"slotwise/internal/settings"
	"slotwise/internal/simulate"
	"slotwise/scoring"
	"slotwise/slots"
	"slotwise/test/lab"
)

// simulated are the simulator's names for the placements that it has.
var simulated = map[string]string{
	flinkNone: simulate.Packed, flinkSlots: simulate.Even, byDefault: settings.Defaults().Options().Policy, slots.Headroom: slots.Headroom,
}

// modelledSpeedUp is what slotwise simulate would predict for a placement over an even spread. It
// is 0 for a placement that the simulator lacks.
func modelledSpeedUp(ctx context.Context, s scenario, placement string) (float64, error) {
	name, isSimulated := simulated[placement]
	if !isSimulated {
		return 0, nil
	}
	even, err := modelledSeconds(ctx, s, simulate.Even)
	if err != nil {
		return 0, err
	}
	seconds, err := modelledSeconds(ctx, s, name)
	return even / seconds, err
}

// modelledSeconds is the mean time of a run, over many that are far apart.
func modelledSeconds(ctx context.Context, s scenario, placement string) (float64, error) {
	const runs, secondsApart = 300, 1000
	// The jobs have about as much work as the real ones.
	slotSeconds := jobCPUSeconds * s.jobCores / float64(s.parallelism)
	model := simulate.Model{Cluster: slots.Request{Options: settings.Defaults().Options()}, ReadingDelay: 15}
	for i, b := range s.budgets {
		name := fmt.Sprint("n", i)
		neighbour := claimOf(load{Request: b.neighbour().Request, Limit: b.neighbour().Limit}, b.usedByNeighbour())
		model.Cluster.Nodes = append(model.Cluster.Nodes, slots.Node{
			Name: name, Allocatable: scoring.Resources{CPU: scoring.Cores(b.Cores), Memory: 1},
			Speed:      1 - b.Stolen,
			Usage:      &scoring.Resources{CPU: scoring.Cores(b.usedByNeighbour())},
			Neighbours: &scoring.Neighbours{Request: neighbour.Request, AreMeasured: true, Pods: []scoring.Claim{neighbour}},
		})
		model.Cluster.TaskManagers = append(model.Cluster.TaskManagers, slots.TaskManager{
			ID: name, Node: name, Slots: lab.SlotsPerNode, FreeSlots: lab.SlotsPerNode,
			CPURequest: scoring.Cores(b.Request), CPULimit: scoring.Cores(b.Limit),
		})
	}
	for i := range runs * s.jobs {
		at := float64(i/s.jobs*secondsApart) + float64(i%s.jobs)*burstGap.Seconds()
		model.Jobs = append(model.Jobs, simulate.Job{At: at, Seconds: slotSeconds, Slots: s.parallelism})
	}
	seconds, err := simulate.Run(ctx, model, placement, model.Cluster.Options.Delta)
	var lasts []float64
	for jobs := range slices.Chunk(seconds, s.jobs) {
		for i := range jobs {
			jobs[i] += float64(i) * burstGap.Seconds()
		}
		lasts = append(lasts, slices.Max(jobs))
	}
	return mean(lasts), err
}
