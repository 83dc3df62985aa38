package record

import (
	"time"

	"slotwise/internal/diagnosis"
	"slotwise/scoring"
)

// VertexDemand is the mean of a vertex's latest samples.
type VertexDemand struct {
	diagnosis.Demand
	Job        string    `json:"job,omitempty" doc:"The id of the job that was measured"`
	MeasuredAt time.Time `json:"measuredAt"`
	Samples    int       `json:"samples"`
}

// With follows the latest samples, since a streaming job's load changes. It starts afresh at a new parallelism.
func (d VertexDemand) With(sample diagnosis.Demand, at time.Time) VertexDemand {
	const maxSamples = 20
	if len(d.CPU) != len(sample.CPU) {
		return VertexDemand{Demand: sample, MeasuredAt: at, Samples: 1}
	}
	samples := min(d.Samples+1, maxSamples)
	mean := func(old, latest float64) float64 { return old + (latest-old)/float64(samples) }
	sample.CPUPerRecord = mean(d.CPUPerRecord, sample.CPUPerRecord)
	for i := range sample.CPU {
		sample.CPU[i] = scoring.Cores(mean(float64(d.CPU[i]), float64(sample.CPU[i])))
		sample.RecordsPerSecond[i] = mean(d.RecordsPerSecond[i], sample.RecordsPerSecond[i])
	}
	return VertexDemand{Demand: sample, MeasuredAt: at, Samples: samples}
}

// Demands are those of the jobs of one name, newest first.
type Demands []VertexDemand

// For has one for each vertex: the job's own, or else the newest.
func (all Demands) For(jobID string) Demands {
	chosen := Demands{}
	positions := map[string]int{}
	for _, demand := range all {
		if position, isListed := positions[demand.Vertex]; !isListed {
			positions[demand.Vertex] = len(chosen)
			chosen = append(chosen, demand)
		} else if demand.Job == jobID && jobID != "" {
			chosen[position] = demand
		}
	}
	return chosen
}
