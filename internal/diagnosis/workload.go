package diagnosis

import (
	"cmp"
	"maps"
	"slices"

	"slotwise/internal/fleet"
	"slotwise/scoring"
)

// Fleet is what a diagnosis needs to know of the nodes. A capacity.View has it.
type Fleet interface {
	Freshness() fleet.Freshness
	// Host takes the limit that the probe gives, or 0.
	Host(tm *fleet.TaskManager, limit scoring.Cores) Host
}

// Host is a TaskManager and its node, by their readings.
type Host struct {
	// Node is empty if it is not known.
	Node string
	// NodeCPU is the share of its CPU that the node uses. It is 0 with no valid reading.
	NodeCPU float64
	IsHot   bool
	// Usage is nil if it is not known.
	Usage *scoring.Cores
	// IsUsageEstimated is set if Usage is a part of the node's, which may be a neighbour's.
	IsUsageEstimated bool
	// Limit is 0 if there is none. Supply is what the TaskManager could get, or 0 if that is not known.
	Limit, Supply scoring.Cores
	// Request and NodeCores, which are the node's allocatable ones, are 0 if they are not known.
	Request, NodeCores scoring.Cores
	// FullSidecar names another container of its pod that is at its own limit, if there is one.
	FullSidecar  string
	SidecarLimit scoring.Cores
	// Throttled is as in a [fleet.Container].
	Throttled float64
}

// Workload is the subtasks of all of a cluster's jobs, on their TaskManagers. It is not safe for concurrent use.
type Workload struct {
	cluster *fleet.Cluster
	fleet   Fleet
	// hosts are by TaskManager. They are found only when they are needed, which spares a job that keeps up.
	hosts map[string]*host
}

// NewWorkload looks at a cluster at its last poll.
func NewWorkload(cluster *fleet.Cluster, nodes Fleet) *Workload {
	return &Workload{cluster: cluster, fleet: nodes}
}

// host is a TaskManager with the sums over its subtasks.
type host struct {
	Host
	container fleet.Container
	// probedUsage is nil without the probe.
	probedUsage    *scoring.Cores
	busy, runnable shares
	onCPU          float64
	// collecting is the share of its time that the JVM spends on garbage.
	collecting float64
	// work is the sum of [workOf].
	work float64
}

// shares are the sum and the largest of some shares of time.
type shares struct{ sum, most float64 }

func (s *shares) add(share float64) {
	s.sum += share
	s.most = max(s.most, share)
}

// IsFresh reports whether a job's figures are recent enough to use.
func (w *Workload) IsFresh(job fleet.Job) bool {
	fresh := w.fleet.Freshness()
	return fresh.Now.Sub(job.Figures.At) <= fresh.MaxAge
}

// hostOf takes a subtask of a job with fresh figures.
func (w *Workload) hostOf(s fleet.Subtask) *host {
	if w.hosts == nil {
		w.findHosts()
	}
	return w.hosts[s.TaskManager]
}

func (w *Workload) findHosts() {
	w.hosts = make(map[string]*host, len(w.cluster.TaskManagers))
	jobs := slices.SortedFunc(maps.Values(w.cluster.Jobs), func(a, b fleet.Job) int { return a.Figures.At.Compare(b.Figures.At) })
	for _, job := range slices.DeleteFunc(jobs, func(job fleet.Job) bool { return !w.IsFresh(job) }) {
		for _, vertex := range job.Figures.Vertices {
			for _, s := range vertex.Subtasks {
				w.hosts[s.TaskManager] = cmp.Or(w.hosts[s.TaskManager], &host{})
				w.hosts[s.TaskManager].add(s, job.Figures)
			}
		}
	}
	for i := range w.cluster.TaskManagers {
		tm := &w.cluster.TaskManagers[i]
		if h := w.hosts[tm.ID]; h != nil {
			h.Host = w.fleet.Host(tm, h.container.Limit)
			h.Throttled = cmp.Or(h.container.Throttled, h.Throttled)
			// The probe's figure is from the same seconds as the subtasks', and a pod's reading is older.
			if h.probedUsage != nil {
				h.Usage, h.IsUsageEstimated = h.probedUsage, false
			}
		}
	}
}

func (h *host) add(s fleet.Subtask, figures fleet.JobFigures) {
	h.busy.add(s.Busy)
	h.work += workOf(s)
	h.collecting = figures.Collecting[s.TaskManager]
	if s.Thread == nil {
		return
	}
	h.runnable.add(s.Thread.Runnable())
	h.onCPU += s.Thread.OnCPU
	h.container = figures.Containers[s.TaskManager]
	if usage, isKnown := figures.JVMCPU[s.TaskManager]; isKnown {
		h.probedUsage = &usage
	}
}

// usage is 0 if it is not known.
func (h *host) usage() float64 { return float64(*cmp.Or(h.Usage, new(scoring.Cores))) }

// isAtLimit also holds for a pod that is throttled only in bursts, and for one whose limit is a set of cores.
func (h *host) isAtLimit() bool {
	const oftenThrottled = 0.25
	return IsAtLimit(scoring.Cores(h.usage()), h.Limit) || (h.Limit > 0 && h.Throttled >= oftenThrottled)
}

// IsAtLimit takes 0 for no limit.
func IsAtLimit(usage, limit scoring.Cores) bool {
	const nearlyAll = 0.9
	return limit > 0 && usage >= nearlyAll*limit
}

func (h *host) isShortOfMemory() bool {
	const tooMuch = 0.3
	return h.collecting >= tooMuch
}

// getsNoMore reports whether a TaskManager on a hot node was measured to use about all that its neighbours leave it.
func (h *host) getsNoMore() bool {
	const nearlyAll = 0.8
	return h.IsHot && !h.IsUsageEstimated && h.Supply > 0 && h.usage() >= nearlyAll*float64(h.Supply)
}

// Throughput is the records that a job's sources give in a second, by figures that are fresh.
func (w *Workload) Throughput(job fleet.Job) (recordsPerSecond float64, isKnown bool) {
	if !w.IsFresh(job) || !job.Figures.HasThroughput() {
		return 0, false
	}
	return fleet.Throughput(job.Figures.Vertices), true
}
