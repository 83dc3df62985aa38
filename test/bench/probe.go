package main

import (
	"context"
	"errors"
	"fmt"

	"slotwise/test/lab"
)

const withoutProbe, withProbe = "without-probe", "with-probe"

// startProbeCost runs a cluster on each of two nodes, and one has the probe. The job needs all of its node's CPU,
// so whatever the probe uses shows in its time. A service polls each, and Flink fetches metrics at each poll.
func startProbeCost(ctx context.Context, l *lab.Lab, r *results) (trial, error) {
	if err := lab.UseOnlyTheQuickCompiler(); err != nil {
		return nil, err
	}
	clusters := map[string]*lab.Flink{}
	for i, name := range []string{withoutProbe, withProbe} {
		l.UsesProbe = name == withProbe
		flink, err := l.NewFlink(lab.NewestFlink, l.Nodes[i])
		if err != nil {
			return nil, err
		}
		if _, err := l.StartService(ctx, l.ExporterFlags(), flink.Flags(), usualPolls); err != nil {
			return nil, err
		}
		if err := errors.Join(flink.StartJobManager(ctx, nil), flink.WarmUp(ctx, steady.job(3000, 0), 2)); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		clusters[name] = flink
	}
	return func(ctx context.Context, workload, placement string, _ *lab.Node) (run, error) {
		result, err := clusters[placement].Run(ctx, steady.job(r.Sizes[workload], lab.SlotsPerNode))
		return run{Seconds: result.Seconds()}, err
	}, nil
}
