package slots

import (
	"slices"

	"slotwise/scoring"
)

// batch is a run of jobs, in the order of their ids, that one call of a policy can place together.
type batch struct {
	// options have the largest SlotCPU of the jobs, which is what the gate looks for room for.
	options Options
	demands []scoring.Cores
}

// batchesOf returns at least one batch.
func batchesOf(request Request) []batch {
	var batches []batch
	for _, i := range servingOrder(request.Jobs) {
		job := request.Jobs[i]
		if job.Slots == 0 {
			continue
		}
		options := request.OptionsOf(job)
		if len(batches) == 0 || !batches[len(batches)-1].takes(options) {
			batches = append(batches, batch{options: options})
		}
		last := &batches[len(batches)-1]
		last.options.SlotCPU = max(last.options.SlotCPU, options.SlotCPU)
		last.demands = append(last.demands, slices.Repeat([]scoring.Cores{options.SlotCPU}, job.Slots)...)
	}
	if len(batches) == 0 {
		return []batch{{options: request.Options}}
	}
	return batches
}

func (b batch) takes(options Options) bool {
	options.SlotCPU = b.options.SlotCPU
	return options == b.options
}
