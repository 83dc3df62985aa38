package evictions

import (
	"context"
	"maps"
	"slices"

	"slotwise/internal/protocol"
	"slotwise/internal/record"
)

// CheckIn takes a hook's reports on checkpoints, and adds to the reply what its cluster's holds need of it.
func (g *Gate) CheckIn(ctx context.Context, checkIn protocol.CheckIn, reply *protocol.CheckInReply) error {
	view, err := g.Of(g.Snapshot(), reply.Cluster)
	if err != nil {
		return nil //nolint:nilerr // With no settings there is no hold, and the rest of the reply stands.
	}
	holds := view.Holds()
	if len(checkIn.Checkpoints) > 0 && len(holds) > 0 {
		err = g.Store.ChangeHolds(ctx, reply.Cluster, func(stored []record.Hold) {
			g.noteCheckpoints(stored, checkIn.Checkpoints)
			holds = stored
		})
	}
	// One checkpoint serves all pods of a job, if it begins after the last of them asked.
	askedAt := map[string]int64{}
	for _, hold := range holds {
		if !hold.Holds(view.Now()) {
			continue
		}
		reply.IsHolding = true
		for _, job := range hold.Jobs {
			if job.Step == record.HeldMoving {
				reply.AskToInspect(job.ID)
			}
			if job.IsOnThePod() && job.AwaitsCheckpoint() {
				askedAt[job.ID] = max(askedAt[job.ID], job.CheckpointAskedAt.UnixMicro())
			}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(askedAt)) {
		reply.Checkpoints = append(reply.Checkpoints, protocol.CheckpointOrder{Job: id, Number: askedAt[id]})
	}
	return err
}

func (g *Gate) noteCheckpoints(holds []record.Hold, reports []protocol.CheckpointReport) {
	byJob := map[string]protocol.CheckpointReport{}
	for _, report := range reports {
		byJob[report.Job] = report
	}
	for _, hold := range holds {
		for i := range hold.Jobs {
			job := &hold.Jobs[i]
			report := byJob[job.ID]
			switch {
			case !job.AwaitsCheckpoint() || report.Number < job.CheckpointAskedAt.UnixMicro():
			case report.Failure != "":
				job.CheckpointFailure = report.Failure
			default:
				job.CheckpointedAt = g.Now()
			}
		}
	}
}
