package fleet

import (
	"math"
	"time"
)

// Backlog is what a source, or all of a job's sources, have yet to read.
type Backlog struct {
	Records float64  `json:"records" doc:"From pendingRecords, or from the lag of event time where that shows more"`
	Growth  *float64 `json:"growthPerSecond,omitempty" doc:"Absent until it has been followed for 10 s"`
	Seconds *float64 `json:"lagSeconds,omitempty" doc:"How long the input took to bring those records. Absent if it is not known."`
	Input   *float64 `json:"inputPerSecond,omitempty" doc:"The records that arrive. Absent if it is not known."`
	Read    *float64 `json:"readPerSecond,omitempty" doc:"The records that the sources read meanwhile, before any chained operator"`
	// IsStill is set for one source that read nothing between Flink's last two fetches.
	IsStill bool `json:"-"`
}

// BacklogOf sums those of the sources that give one, and has the longest lag. A figure that any of them lacks is unknown.
func BacklogOf(vertices []Vertex) (sum *Backlog) {
	add := func(a, b float64) float64 { return a + b }
	for _, vertex := range vertices {
		switch one := vertex.Backlog; {
		case one == nil:
		case sum == nil:
			sum = one
		default:
			sum = &Backlog{
				Records: sum.Records + one.Records, Seconds: ifBoth(sum.Seconds, one.Seconds, math.Max),
				Growth: ifBoth(sum.Growth, one.Growth, add), Input: ifBoth(sum.Input, one.Input, add), Read: ifBoth(sum.Read, one.Read, add),
			}
		}
	}
	return sum
}

func ifBoth(a, b *float64, combine func(a, b float64) float64) *float64 {
	if a == nil || b == nil {
		return nil
	}
	return new(combine(*a, *b))
}

// FallenFor carries a falling backlog forward by the age of its figures, which Flink renews only every 10 s. It takes nil too.
func (b *Backlog) FallenFor(age time.Duration) *Backlog {
	const longestAge = 20 * time.Second
	if b == nil || b.Growth == nil || *b.Growth >= 0 || b.Records == 0 {
		return b
	}
	later := *b
	later.Records = max(0, b.Records+*b.Growth*min(age, longestAge).Seconds())
	if b.Seconds != nil {
		later.Seconds = new(*b.Seconds * later.Records / b.Records)
	}
	return &later
}
