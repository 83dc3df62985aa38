package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"slotwise/internal/cli/client"
	"slotwise/internal/record"
	"slotwise/internal/simulate"
	"slotwise/internal/simulate/trace"
)

// simulationInput says where a model's cluster and load come from: two files, or a service's history.
type simulationInput struct {
	snapshotPath, tracePath, cluster string
	server                           serverOptions
	since                            time.Duration
	matchByOrder, recordedJobs       bool
}

func (in *simulationInput) define(flags *pflag.FlagSet) {
	flags.StringVar(&in.snapshotPath, "snapshot", "", "a JSON or YAML `file` of nodes and TaskManagers")
	flags.StringVar(&in.tracePath, "trace", "", "a CSV `file` of seconds, node, cpu_percent and perhaps memory_percent")
	flags.BoolVar(&in.matchByOrder, "match-by-order", false, "pair the trace's nodes with the snapshot's in the order of their names")
	flags.StringVar(&in.cluster, "history", "", "replay what the service has recorded of this `cluster`")
	in.server.define(flags)
	flags.DurationVar(&in.since, "since", 24*time.Hour, "how far back --history goes")
	flags.BoolVar(&in.recordedJobs, "recorded-jobs", false, "replay the jobs of --history in place of the stream")
}

func (in simulationInput) fill(command *cobra.Command, model *simulate.Model) error {
	hasFile := in.snapshotPath != "" || in.tracePath != ""
	switch {
	case in.cluster != "" && hasFile:
		return errors.New("--history: takes the place of --snapshot and --trace")
	case in.cluster != "":
		service, err := in.server.connect()
		if err != nil {
			return err
		}
		if err := Positive("--since", in.since); err != nil {
			return err
		}
		return Failed("--history", in.fromHistory(command.Context(), service, model))
	case in.snapshotPath == "" || in.tracePath == "":
		return errors.New("--snapshot and --trace are both needed, or else --history")
	case in.recordedJobs:
		return errors.New("--recorded-jobs: needs --history")
	}
	return in.fromFiles(command, model)
}

func (in simulationInput) fromFiles(command *cobra.Command, model *simulate.Model) error {
	cluster, err := readSnapshot(command, in.snapshotPath)
	if err != nil {
		return err
	}
	model.SetCluster(cluster)
	var mostCores float64
	for _, node := range cluster.Nodes {
		mostCores = max(mostCores, float64(node.Allocatable.CPU))
	}
	load, warnings, err := trace.Read(in.tracePath, mostCores)
	if err != nil {
		return fmt.Errorf("%s: %w", in.tracePath, err)
	}
	warnOfFile(command, in.tracePath, warnings...)
	traced := slices.Sorted(maps.Keys(load.Nodes))
	matched := map[string][]trace.Sample{}
	var untraced []string
	for i, node := range model.Cluster.Nodes {
		name := node.Name
		if in.matchByOrder {
			name = traced[i%len(traced)]
		}
		if samples, found := load.Nodes[name]; found {
			matched[node.Name] = samples
		} else {
			untraced = append(untraced, name)
		}
	}
	switch {
	case len(untraced) == 0:
	case len(matched) == 0:
		return fmt.Errorf("%s: its nodes, such as %q, are none of the snapshot's, such as %q; --match-by-order pairs them all the same",
			in.tracePath, traced[0], untraced[0])
	default:
		warning := fmt.Sprintf("has no rows for %d of the nodes, such as %q, so they keep the snapshot's usage", len(untraced), untraced[0])
		warnOfFile(command, in.tracePath, warning)
	}
	if unused := slices.DeleteFunc(traced, func(name string) bool { return matched[name] != nil }); len(unused) > 0 && !in.matchByOrder {
		warnOfFile(command, in.tracePath, fmt.Sprintf("%d of its nodes, such as %q, are not in the snapshot, so their rows are left out", len(unused), unused[0]))
	}
	load.Nodes = matched
	model.Trace = load
	return nil
}

func (in simulationInput) fromHistory(ctx context.Context, service *client.Client, model *simulate.Model) error {
	file, err := service.Snapshot(ctx, in.cluster)
	if err != nil {
		return err
	}
	cluster, _, err := file.Request()
	if err != nil {
		return err
	}
	since := time.Now().Add(-in.since)
	err = model.SetHistory(cluster, func(node string) ([]record.NodeScore, error) { return service.ScoreHistory(ctx, node, since) })
	if err != nil || !in.recordedJobs {
		return err
	}
	runs, err := service.JobRuns(ctx, in.cluster, since)
	if err != nil {
		return err
	}
	model.Jobs = simulate.JobsOf(runs, *model)
	if model.Jobs == nil {
		return errors.New("no job that began in that time has been recorded; the service needs --flink for the cluster")
	}
	return nil
}
