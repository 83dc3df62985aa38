package web

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"slotwise/internal/record"
	"slotwise/internal/store"
)

// A chart is drawn on a field of this size, and stretched.
const chartWidth, chartHeight = 1000, 100

type lineChart struct {
	Title, Top string
	From, To   time.Time
	Lines      []line
	Marks      []mark

	times []time.Time
}

type line struct{ Label, Path string }

// mark is a stretch of time behind the lines.
type mark struct {
	Class, Label string
	X, Width     int
}

// chartOver takes at least two times, in order.
func chartOver(times []time.Time, title, top string) lineChart {
	return lineChart{Title: title, Top: top, From: times[0], To: times[len(times)-1], times: times}
}

func (c *lineChart) xOf(at time.Time) int {
	return int(chartWidth * min(1, max(0, at.Sub(c.From).Seconds()/c.To.Sub(c.From).Seconds())))
}

// draw takes the share of the height at each of the times. NaN leaves a gap.
func (c *lineChart) draw(label string, shareAt func(i int) float64) {
	var path strings.Builder
	pen, lastX := "M", -1
	for i, at := range c.times {
		// Even a figure that does not change is stored once in each thinned interval.
		if i > 0 && at.Sub(c.times[i-1]) > 2*store.ThinnedInterval {
			pen = "M"
		}
		if share, x := shareAt(i), c.xOf(at); math.IsNaN(share) {
			pen = "M"
		} else if x != lastX {
			fmt.Fprintf(&path, "%s%d %.1f", pen, x, chartHeight*(1-min(1, share)))
			pen, lastX = "L", x
		}
	}
	c.Lines = append(c.Lines, line{label, path.String()})
}

func (c *lineChart) mark(class, label string, from, to time.Time) {
	const leastWidth = 5
	c.Marks = append(c.Marks, mark{class, label, c.xOf(from), max(leastWidth, c.xOf(to)-c.xOf(from))})
}

// shareOf is NaN for a figure that is not known.
func shareOf[T ~float64](figure *T, whole T) float64 {
	if figure == nil {
		return math.NaN()
	}
	return float64(*figure / whole)
}

// chartsOf takes a node's scores newest first. It returns nil if they are too few for a line.
func chartsOf(scores []record.NodeScore, nodes int) []lineChart {
	if len(scores) < 2 {
		return nil
	}
	slices.Reverse(scores)
	highest, times := math.SmallestNonzeroFloat32, make([]time.Time, len(scores))
	for i, s := range scores {
		highest, times[i] = max(highest, min(1, 1.1*max(s.P, s.C, s.M))), s.RecordedAt
	}
	whereRead := func(share func(record.NodeScore) float64) func(int) float64 {
		return func(i int) float64 {
			if scores[i].Usage == nil {
				return math.NaN()
			}
			return share(scores[i])
		}
	}
	load, score := chartOver(times, "Load", "100%"), chartOver(times, "Score", formatScore(nodes, highest))
	load.draw("CPU", whereRead(func(s record.NodeScore) float64 { return float64(s.Usage.CPU / s.Allocatable.CPU) }))
	load.draw("CPU of TaskManagers", whereRead(func(s record.NodeScore) float64 {
		if s.IsFlinkUnread {
			return math.NaN()
		}
		return float64(s.TaskManagerCPU / s.Allocatable.CPU)
	}))
	load.draw("Memory", whereRead(func(s record.NodeScore) float64 { return float64(s.Usage.Memory) / float64(s.Allocatable.Memory) }))
	score.draw("P", whereRead(func(s record.NodeScore) float64 { return s.P / highest }))
	score.draw("C", whereRead(func(s record.NodeScore) float64 { return s.C / highest }))
	score.draw("M", whereRead(func(s record.NodeScore) float64 { return s.M / highest }))
	return []lineChart{load, score}
}
