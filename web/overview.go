package web

import (
	"cmp"
	"context"
	"slices"

	"slotwise/internal/diagnosis"
	"slotwise/internal/fleet"
	"slotwise/internal/record"
	"slotwise/internal/status"
	"slotwise/internal/status/doctor"
	"slotwise/internal/store"
)

const (
	// The hottest nodes get a tile with their name. In a larger fleet all get a small cell too.
	namedTiles  = 24
	cellSize    = 10
	maxFindings = 8
)

type overview struct {
	doctor.Report
	Broken                                           bool
	Findings                                         []doctor.Check
	MoreFindings, Proposals, Hot, Alive, Quarantined int
	HeldBack                                         []heldBack
	// ByHeat counts the nodes by their class.
	ByHeat  map[string]int
	Tiles   []tile
	Grid    grid
	Sources []fleet.SourceStatus
}

// heldBack is a job that its node or its limit slows.
type heldBack struct {
	Cluster string
	status.JobStatus
}

type tile struct {
	status.NodeStatus
	X, Y int
}

type grid struct {
	Cells         []tile
	Width, Height int
}

// Heat is a class of the style sheet.
func (t tile) Heat() string {
	switch {
	case t.Usage == nil:
		return "unread"
	case t.Hot:
		return "heat4"
	}
	return []string{"heat0", "heat1", "heat2", "heat3"}[min(3, int(t.Load()*4))]
}

func (p Pages) overview(ctx context.Context, _ query) (any, error) {
	o := overview{Report: doctor.Examine(ctx, p.Service), Sources: slices.Clone(p.Service.Snapshot().Sources)}
	o.Broken = o.Count(doctor.Failed) > 0
	for _, severity := range []doctor.Status{doctor.Failed, doctor.Warning} {
		for _, check := range o.Checks {
			if check.Status == severity {
				o.Findings = append(o.Findings, check)
			}
		}
	}
	o.MoreFindings = max(0, len(o.Findings)-maxFindings)
	o.Findings = o.Findings[:len(o.Findings)-o.MoreFindings]
	slices.SortStableFunc(o.Sources, func(a, b fleet.SourceStatus) int { return len(b.Error) - len(a.Error) })
	o.layOut()
	for _, cluster := range o.Clusters {
		if cluster.Hook.Alive {
			o.Alive++
		}
		for _, job := range cluster.Jobs {
			if isShortOfCPU(job.Diagnosis.Verdict) && len(o.HeldBack) < maxFindings {
				o.HeldBack = append(o.HeldBack, heldBack{cluster.Name, job})
			}
		}
	}
	if len(o.Clusters) == 0 {
		return o, nil
	}
	open, err := p.Service.Store.OpenMoves(ctx, store.Fleet)
	o.Proposals = len(slices.DeleteFunc(open, func(move record.Move) bool { return move.State != record.MoveProposed }))
	return o, err
}

func isShortOfCPU(verdict diagnosis.Verdict) bool {
	return verdict.BlamesTheNode() || verdict == diagnosis.Throttled
}

func (o *overview) layOut() {
	o.ByHeat = map[string]int{}
	columns := 50
	if len(o.Nodes) > 1000 {
		columns = 160
	}
	busiestFirst := slices.Clone(o.Nodes)
	slices.SortStableFunc(busiestFirst, func(a, b status.NodeStatus) int { return cmp.Compare(b.Load(), a.Load()) })
	for i, node := range busiestFirst {
		o.Tiles = append(o.Tiles, tile{node, i % columns * cellSize, i / columns * cellSize})
		o.ByHeat[o.Tiles[i].Heat()]++
		if node.Hot {
			o.Hot++
		}
		if node.Quarantine != nil {
			o.Quarantined++
		}
	}
	if len(o.Tiles) > namedTiles {
		o.Grid = grid{o.Tiles, columns * cellSize, o.Tiles[len(o.Tiles)-1].Y + cellSize}
		o.Tiles = o.Tiles[:namedTiles]
	}
}
