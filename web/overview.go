package web

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"slotwise/internal/diagnosis"
	"slotwise/internal/fleet"
	"slotwise/internal/record"
	"slotwise/internal/status"
	"slotwise/internal/status/doctor"
	"slotwise/internal/status/report"
)

const (
	// The hottest nodes get a tile with their name. In a larger fleet all get a small cell too.
	namedTiles = 24
	cellSize   = 10
	// Only the hottest cells are links, as thousands would make the page slow.
	linkedCells = 300
	maxFindings = 8
	maxListed   = 20
)

type overview struct {
	doctor.Report
	Broken                                           bool
	Findings                                         []doctor.Check
	MoreFindings, Proposals, Hot, Alive, Quarantined int
	// Gains is nil unless a report was made lately. HeldBack are its first jobs that a node or a limit slows.
	Gains    *report.Report
	HeldBack []report.Job
	Rows     []clusterRow
	// ByHeat counts the nodes by their class.
	ByHeat map[string]int
	Tiles  []tile
	Grid   grid
	// Sources are the first of AllSources, with those that fail first.
	Sources    []fleet.SourceStatus
	AllSources int
}

// Read is how many nodes have a reading.
func (o overview) Read() int { return len(o.Nodes) - o.ByHeat["unread"] }

type tile struct {
	*status.NodeStatus
	X, Y int
}

type grid struct {
	Cells []tile
	// Rest has the outline of all other cells, by class.
	Rest          map[string]*strings.Builder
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

// Outline is a triangle for a hot node, and a square for any other.
func (t tile) Outline() string {
	corner := "M" + strconv.Itoa(t.X) + " " + strconv.Itoa(t.Y)
	if t.Hot {
		return corner + "m0 9h9l-4.5-9z"
	}
	return corner + "h9v9h-9z"
}

func (p *Pages) overview(ctx context.Context, _ query) (any, error) {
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
	o.AllSources, o.Sources = len(o.Sources), o.Sources[:min(len(o.Sources), maxListed)]
	o.layOut()
	for _, cluster := range o.Clusters {
		if cluster.Hook.Alive {
			o.Alive++
		}
	}
	o.Gains = p.Reporter.Latest()
	for _, job := range cmp.Or(o.Gains, &report.Report{}).Jobs {
		isHeldBack := job.Verdict.BlamesTheNode() || job.Verdict == diagnosis.Throttled
		if (job.Gains() || isHeldBack) && len(o.HeldBack) < maxFindings {
			o.HeldBack = append(o.HeldBack, job)
		}
	}
	if !o.HasDatabase {
		return o, nil
	}
	view, err := p.Service.Of(p.Service.Snapshot(), record.Fleet)
	if err != nil {
		return nil, err
	}
	// A node in quarantine may be missing from the sources.
	for node := range view.Known().Quarantines {
		if view.Known().Quarantines.Of(node, view.Now()) != nil {
			o.Quarantined++
		}
	}
	var rowsErr error
	o.Rows, rowsErr = p.rowsOf(ctx, troubledFirst(o.Clusters)[:min(len(o.Clusters), maxListed)])
	o.Proposals, err = p.countProposals(ctx)
	return o, cmp.Or(rowsErr, err)
}

func (p *Pages) countProposals(ctx context.Context) (int, error) {
	open, err := p.Service.Store.OpenMoves(ctx, record.Fleet)
	return len(slices.DeleteFunc(open, func(move record.Move) bool { return move.State != record.MoveProposed })), err
}

func (o *overview) layOut() {
	o.ByHeat = map[string]int{}
	columns := 50
	if len(o.Nodes) > 1000 {
		columns = 160
	}
	for i := range o.Nodes {
		o.Tiles = append(o.Tiles, tile{NodeStatus: &o.Nodes[i]})
	}
	slices.SortFunc(o.Tiles, func(a, b tile) int { return cmp.Or(cmp.Compare(b.Load(), a.Load()), cmp.Compare(a.Name, b.Name)) })
	rest := map[string]*strings.Builder{}
	for i := range o.Tiles {
		t := &o.Tiles[i]
		t.X, t.Y = i%columns*cellSize, i/columns*cellSize
		heat := t.Heat()
		o.ByHeat[heat]++
		if t.Hot {
			o.Hot++
		}
		if i >= linkedCells {
			rest[heat] = cmp.Or(rest[heat], &strings.Builder{})
			rest[heat].WriteString(t.Outline())
		}
	}
	if count := len(o.Tiles); count > namedTiles {
		o.Grid = grid{o.Tiles[:min(count, linkedCells)], rest, columns * cellSize, o.Tiles[count-1].Y + cellSize}
		o.Tiles = o.Tiles[:namedTiles]
	}
}
