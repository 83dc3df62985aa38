package web

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"slotwise/internal/status"
	"slotwise/internal/store"
	"slotwise/scoring"
)

const (
	// vertexColours is how many the style sheet has. Later vertices take them again.
	vertexColours = 6
	// maxBlocks bounds what is drawn of one TaskManager.
	maxBlocks = 50
)

type jobPage struct {
	status.JobLayout
	Cluster string
	Legend  []block
	Rows    []taskManagerRow
	Hours   string
	// Story is nil while Postgres is down.
	Story *story
}

// Charts are for the template that the node's page shares.
func (j jobPage) Charts() []lineChart { return j.Story.Charts }

type taskManagerRow struct {
	ID, Node string
	// Planned is nil if there is no plan.
	Now, Planned *strip
}

// strip draws a TaskManager's subtasks side by side, on a field of width 1.
type strip struct {
	Load   float64
	CPU    scoring.Cores
	Count  int
	Blocks []block
}

type block struct {
	Label    string
	Colour   int
	X, Width float64
}

func (p *Pages) job(ctx context.Context, q query) (any, error) {
	hours, err := q.number("hours", 1, 0, 8760)
	if err != nil {
		return nil, err
	}
	page := jobPage{Cluster: q.Get("cluster"), Hours: strconv.FormatFloat(hours, 'f', -1, 64)}
	page.JobLayout, err = p.Service.Job(ctx, page.Cluster, q.Get("id"))
	if why := p.pollError(page.Cluster); why != "" && errors.Is(err, store.ErrNotFound) {
		return nil, fault{"The job's JobManager does not answer: " + why + ".", "This page comes back when it does."}
	}
	if err != nil {
		return nil, err
	}
	_ = p.Service.Try(ctx, func(ctx context.Context) (err error) { // The page says that the story is not known.
		page.Story, err = p.storyOf(ctx, q, page, time.Duration(hours*float64(time.Hour)))
		return err
	})
	vertices := map[string]block{}
	for i, vertex := range page.Vertices {
		vertices[vertex.ID] = block{Label: vertex.Name, Colour: i % vertexColours}
		page.Legend = append(page.Legend, vertices[vertex.ID])
	}
	var widest scoring.Cores
	for _, tm := range page.TaskManagers {
		widest = max(widest, cpuOf(&tm.Now), cpuOf(tm.Planned))
	}
	for _, tm := range page.TaskManagers {
		page.Rows = append(page.Rows, taskManagerRow{tm.ID, tm.Node, stripOf(&tm.Now, vertices, widest), stripOf(tm.Planned, vertices, widest)})
	}
	return page, nil
}

func cpuOf(burden *status.Burden) (cpu scoring.Cores) {
	if burden == nil {
		return 0
	}
	for _, subtask := range burden.Subtasks {
		cpu += subtask.CPU
	}
	return cpu
}

func stripOf(burden *status.Burden, vertices map[string]block, widest scoring.Cores) *strip {
	if burden == nil {
		return nil
	}
	drawn := &strip{Load: burden.Load, CPU: cpuOf(burden), Count: len(burden.Subtasks)}
	var x float64
	for i, subtask := range burden.Subtasks {
		b := vertices[subtask.Vertex]
		b.Label = fmt.Sprintf("%s, subtask %d: %.2f cores", b.Label, subtask.Index, subtask.CPU)
		b.X, b.Width = x, float64(subtask.CPU/widest)
		x += b.Width
		if i == maxBlocks {
			rest := block{fmt.Sprintf("%d more subtasks", drawn.Count-i), vertexColours, b.X, float64(drawn.CPU/widest) - b.X}
			drawn.Blocks = append(drawn.Blocks, rest)
			break
		}
		drawn.Blocks = append(drawn.Blocks, b)
	}
	return drawn
}
