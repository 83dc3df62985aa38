// Package simulate replays jobs and background load through the real policies, on a model of a
// cluster in which a job runs at the pace of its slowest slot.
package simulate

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"slotwise/internal/simulate/trace"
	"slotwise/scoring"
	"slotwise/slots"
)

// The baselines stand for Flink's load-balance modes NONE and SLOTS.
const (
	Packed = "packed"
	Even   = "even"
)

// Model is all that a simulation depends on.
type Model struct {
	// Cluster has the nodes, the TaskManagers and the options. A TaskManager must be on one of the
	// nodes. A node's usage is its background load where the trace has none.
	Cluster slots.Request
	Trace   trace.Trace
	// Jobs are in the order of their arrival.
	Jobs       []Job
	SlotMemory scoring.Bytes
	// ReadingDelay is the time in seconds from the end of a reading's window to its arrival.
	ReadingDelay float64
	Seed         uint64
}

// SetCluster leaves out the TaskManagers whose nodes are not known, as nothing says how fast they are.
func (m *Model) SetCluster(cluster slots.Request) {
	listed := map[string]bool{}
	for _, node := range cluster.Nodes {
		listed[node.Name] = true
	}
	m.Cluster.Nodes = slices.SortedFunc(slices.Values(cluster.Nodes), func(a, b slots.Node) int { return cmp.Compare(a.Name, b.Name) })
	m.Cluster.TaskManagers = slices.DeleteFunc(cluster.TaskManagers, func(tm slots.TaskManager) bool { return !listed[tm.Node] })
}

// Job arrives At a second of the trace, and takes Seconds if each slot gets all the CPU it wants.
type Job struct {
	At, Seconds float64
	Slots       int
}

// Result is the time from a job's arrival to its end, under one placement.
type Result struct {
	Name        string  `json:"name"`
	Delta       float64 `json:"delta"`
	MeanSeconds float64 `json:"meanSeconds"`
	P95Seconds  float64 `json:"p95Seconds"`
}

// Comparison has the baselines and every policy at the model's δ, and fsace at each tenth of δ.
type Comparison struct {
	Policies         []Result `json:"policies"`
	Sweep            []Result `json:"sweep"`
	RecommendedDelta float64  `json:"recommendedDelta"`
	Advice           string   `json:"advice"`
}

// Compare gives the same answer for the same model.
func Compare(ctx context.Context, model Model) (Comparison, error) {
	return compare(ctx, model, append([]string{Packed, Even}, slots.Policies()...), runtime.GOMAXPROCS(0))
}

// Sweep compares fsace alone, and keeps to one core.
func Sweep(ctx context.Context, model Model) (Comparison, error) {
	return compare(ctx, model, []string{slots.FSACE}, 1)
}

func compare(ctx context.Context, model Model, placements []string, cores int) (Comparison, error) {
	var results []Result
	for _, name := range placements {
		results = append(results, Result{Name: name, Delta: model.Cluster.Options.Delta})
	}
	policies := len(results)
	for tenths := range 11 {
		results = append(results, Result{Name: slots.FSACE, Delta: float64(tenths) / 10})
	}
	var runs errgroup.Group
	runs.SetLimit(cores)
	for i := range results {
		runs.Go(func() error {
			seconds, err := Run(ctx, model, results[i].Name, results[i].Delta)
			if err == nil {
				results[i].summarise(seconds)
			}
			return err
		})
	}
	if err := runs.Wait(); err != nil {
		return Comparison{}, err
	}
	comparison := Comparison{Policies: results[:policies], Sweep: results[policies:]}
	comparison.recommend()
	return comparison, nil
}

// Run returns each job's time from its arrival to its end, under a policy or a baseline.
func Run(ctx context.Context, model Model, placement string, delta float64) ([]float64, error) {
	free := FreeSlots(model.Cluster)
	for _, job := range model.Jobs {
		if job.Slots > free {
			return nil, fmt.Errorf("a job needs %d slots, and the cluster has %d free", job.Slots, free)
		}
	}
	model.Cluster.Options.Policy, model.Cluster.Options.Delta = placement, delta
	return newSimulation(model).run(ctx)
}

// FreeSlots counts the slots that jobs can have.
func FreeSlots(cluster slots.Request) (free int) {
	for _, tm := range cluster.TaskManagers {
		if !tm.Blocked {
			free += tm.FreeSlots
		}
	}
	return free
}

func (r *Result) summarise(seconds []float64) {
	for _, one := range seconds {
		r.MeanSeconds += one / float64(len(seconds))
	}
	slices.Sort(seconds)
	r.P95Seconds = seconds[(len(seconds)*95+99)/100-1]
}

// recommend keeps the present δ unless another is better by more than chance. How far each δ lies off the line between
// its two neighbours shows what chance does.
func (c *Comparison) recommend() {
	const leastGain, chanceFactor = 0.01, 3
	present := c.Policies[slices.IndexFunc(c.Policies, func(r Result) bool { return r.Name == slots.FSACE })]
	byMean := func(a, b Result) int { return cmp.Compare(a.MeanSeconds, b.MeanSeconds) }
	best, worst := slices.MinFunc(c.Sweep, byMean), slices.MaxFunc(c.Sweep, byMean)
	var bumps []float64
	for i := 1; i < len(c.Sweep)-1; i++ {
		bumps = append(bumps, math.Abs(c.Sweep[i].MeanSeconds-(c.Sweep[i-1].MeanSeconds+c.Sweep[i+1].MeanSeconds)/2))
	}
	slices.Sort(bumps)
	chance := max(leastGain*present.MeanSeconds, chanceFactor*bumps[len(bumps)/2])
	c.RecommendedDelta = present.Delta
	switch {
	case present.MeanSeconds-best.MeanSeconds > chance:
		c.RecommendedDelta, c.Advice = best.Delta, fmt.Sprintf("fsace does best with δ %g", best.Delta)
	case worst.MeanSeconds-best.MeanSeconds > chance:
		c.Advice = fmt.Sprintf("no δ is clearly better than the present %g", present.Delta)
	default:
		c.Advice = "δ makes no difference"
	}
}
