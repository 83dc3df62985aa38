package diagnosis_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"slotwise/internal/diagnosis"
	"slotwise/internal/fleet"
	"slotwise/scoring"
)

func twice(s fleet.Subtask) subtasks { return subtasks{s, s} }

func TestWhatAJobSaysOfItsNodes(t *testing.T) {
	type speeds = map[string]float64
	usual := slices.Concat(twice(on("b", 0.2, 100)), twice(on("c", 0.2, 100)))
	probedUsual := slices.Concat(twice(probed(on("b", 0.2, 100), 0.2, 0)), twice(probed(on("c", 0.2, 100), 0.2, 0)))
	young := on("a", 0.6, 100)
	young.AgeSeconds = 100
	allUsual, withoutA := speeds{"a": 1, "b": 1, "c": 1}, speeds{"b": 1, "c": 1}
	for name, test := range map[string]struct {
		onA, others subtasks
		host        diagnosis.Host
		known, want speeds
	}{
		"an older CPU": {twice(on("a", 0.8, 100)), usual, diagnosis.Host{}, nil, speeds{"a": 0.25, "b": 1, "c": 1}},
		"a newer one":  {twice(on("a", 0.1, 100)), usual, diagnosis.Host{}, nil, speeds{"a": 2, "b": 1, "c": 1}},
		"of two nodes, the faster is the usual one": {twice(on("a", 0.4, 100)), usual[:2], diagnosis.Host{}, nil, speeds{"a": 0.5, "b": 1}},
		"steal, by the probe": {
			twice(probed(on("a", 1, 100), 0.2, 0.8)), probedUsual, hostOf(0.4, 1.6, 0, 0.25), nil, speeds{"a": 0.25, "b": 1, "c": 1},
		},
		"steal that makes batches larger": {
			twice(probed(on("a", 1, 120), 0.2, 0.8)), probedUsual, hostOf(0.4, 1.6, 0, 0.25), nil, speeds{"a": 0.25, "b": 1, "c": 1},
		},
		"steal, without it":                   {twice(on("a", 1, 100)), usual, hostOf(0.4, 1.6, 0, 0.25), nil, speeds{"a": 0.25, "b": 1, "c": 1}},
		"a neighbour explains the wait":       {twice(probed(on("a", 1, 100), 0.2, 0.8)), probedUsual, hostOf(0.4, 0.5, 0, 1), nil, allUsual},
		"so does a limit":                     {twice(on("a", 1, 100)), usual, hostOf(0.4, 0.4, 0.4, 0.1), nil, allUsual},
		"a hot node, without the probe":       {twice(on("a", 1, 100)), usual, hostOf(0.4, 0.4, 0, 1), nil, withoutA},
		"more sleepers than cores":            {slices.Repeat(subtasks{on("a", 0.2, 100)}, 8), usual, hostOf(0.01, 1, 1, 0.1), nil, allUsual},
		"costly keys beside a normal subtask": {subtasks{on("a", 0.8, 100), on("a", 0.2, 100)}, usual, diagnosis.Host{}, nil, allUsual},
		"a subtask that is alone":             {subtasks{on("a", 0.8, 100)}, usual, diagnosis.Host{}, nil, withoutA},
		"subtasks that are nearly idle":       {twice(on("a", 0.01, 1)), usual, diagnosis.Host{}, nil, withoutA},
		"subtasks that are still warming up":  {twice(young), usual, diagnosis.Host{}, nil, withoutA},
		"a repaired node":                     {twice(on("a", 0.2, 100)), usual[:2], diagnosis.Host{}, speeds{"a": 0.3}, speeds{"a": 1, "b": 1}},
		"only slow nodes": {
			twice(on("a", 0.2, 100)), usual[:2], diagnosis.Host{}, speeds{"a": 0.5, "b": 0.5}, speeds{"a": 0.5, "b": 0.5},
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := rig{figures: oneVertex(slices.Concat(test.onA, test.others)...), hosts: map[string]diagnosis.Host{"a": test.host}}
			workload, job := r.workload()
			found := speeds{}
			for _, sample := range workload.SampleNodes(job, test.known) {
				found[sample.Node] = math.Round(100*sample.Speed) / 100
			}
			require.Equal(t, test.want, found)
		})
	}
}

func TestDemandsShareOutTheWholeTaskManager(t *testing.T) {
	r := rig{hosts: map[string]diagnosis.Host{"a": hostOf(1, 4, 0, 0.3), "b": hostOf(3, 4, 0, 0.8)}}
	r.figures.Vertices = []fleet.Vertex{
		vertexOf("source", probed(on("a", 1, 100), 0.125, 0), probed(on("b", 1, 50), 0.5, 0)),
		vertexOf("sink", probed(on("a", 0.4, 100), 0.375, 0)),
	}
	workload, job := r.workload()
	require.Equal(t, []diagnosis.Demand{
		{Vertex: "source", CPU: []scoring.Cores{0.25, 0.125}, RecordsPerSecond: []float64{100, 50}, CPUPerRecord: 0.0025},
		{Vertex: "sink", CPU: []scoring.Cores{0.75}, RecordsPerSecond: []float64{100}, CPUPerRecord: 0.0075},
	}, workload.Demands(job, map[string]float64{"b": 0.1}), "the subtask on the slow node goes by its records")

	r.figures = oneVertex(on("a", 0.75, 100), on("a", 0.25, 100))
	workload, job = r.workload()
	inferred := workload.Demands(job, nil)[0]
	require.Equal(t, []any{true, []scoring.Cores{0.75, 0.25}}, []any{inferred.Inferred, inferred.CPU})

	r.hosts["a"] = diagnosis.Host{Usage: new(scoring.Cores(1)), IsUsageEstimated: true}
	estimated, _ := r.workload()
	require.Empty(t, estimated.Demands(job, nil), "a neighbour's CPU must not pass for a subtask's")

	job.Figures.Vertices[0].Parallelism++
	require.Empty(t, workload.Demands(job, nil), "a subtask has no figures")
}

func TestASubtaskWithNoThreadTimesDoesNotHideThoseOfOthers(t *testing.T) {
	var r rig
	r.figures.Vertices = []fleet.Vertex{vertexOf("source", on("a", 0.125, 100)), vertexOf("sink", probed(on("a", 0, 100), 0.375, 0))}
	workload, job := r.workload()
	sink := workload.Demands(job, nil)[1]
	require.Equal(t, []any{false, []scoring.Cores{0.75}}, []any{sink.Inferred, sink.CPU})
}
