package flink

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"slotwise/flinkapi"
	"slotwise/internal/fleet"
	"slotwise/scoring"
)

// The probe's gauges. A TaskManager and each of its subtasks have the first.
const (
	onCPUMetric     = "slotwise.cpuTimeMsPerSecond"
	waitingMetric   = "slotwise.cpuWaitTimeMsPerSecond"
	throttledMetric = "slotwise.throttledShare"
	limitMetric     = "slotwise.cpuLimit"
)

const (
	// maxTaskManagersRead bounds the calls for a large job, as each TaskManager takes one.
	maxTaskManagersRead = 64
	// No machine has more cores, so a JVM's figure above this is nonsense.
	maxJVMCores = 10_000
)

// planCPU adds the steps that read the CPU of TaskManagers, and then of their subtasks. A job that is nearly idle is spared them.
func (m *measurement) planCPU(context.Context) error {
	if !hasWork(m.figures.Vertices) {
		return nil
	}
	m.figures.JVMCPU = map[string]scoring.Cores{}
	m.figures.Containers = map[string]fleet.Container{}
	m.figures.Collecting = map[string]float64{}
	isChosen := chooseTaskManagers(m.figures.Vertices)
	for _, tm := range m.taskManagers {
		if isChosen[tm.ID] {
			m.steps = append(m.steps, func(ctx context.Context) error {
				m.readTaskManager(ctx, tm)
				return nil
			})
		}
	}
	for _, vertex := range m.figures.Vertices {
		m.steps = append(m.steps, func(ctx context.Context) error { return m.readThreads(ctx, vertex) })
	}
	return nil
}

func hasWork(vertices []fleet.Vertex) bool {
	const minOccupied = 0.25
	return slices.ContainsFunc(vertices, func(vertex fleet.Vertex) bool {
		return slices.ContainsFunc(vertex.Subtasks, func(s fleet.Subtask) bool {
			return s.IsLegacySource || s.Busy+s.BackPressured >= minOccupied
		})
	})
}

// chooseTaskManagers takes those with the busiest subtasks, by turns with others to compare them with.
func chooseTaskManagers(vertices []fleet.Vertex) (isChosen map[string]bool) {
	mostBusy, subtasks := map[string]float64{}, map[string]int{}
	for _, vertex := range vertices {
		for _, s := range vertex.Subtasks {
			mostBusy[s.TaskManager] = max(mostBusy[s.TaskManager], s.Busy)
			subtasks[s.TaskManager]++
		}
	}
	busiestFirst := slices.SortedFunc(maps.Keys(mostBusy), func(a, b string) int {
		return cmp.Or(cmp.Compare(mostBusy[b], mostBusy[a]), cmp.Compare(a, b))
	})
	isChosen = map[string]bool{}
	room, middle := maxReadOneByOne, (len(busiestFirst)+1)/2
	for turn := range min(len(busiestFirst), maxTaskManagersRead) {
		id := busiestFirst[turn%2*middle+turn/2]
		if subtasks[id] <= room {
			isChosen[id] = true
			room -= subtasks[id]
		}
	}
	return isChosen
}

// jvmReadings are the metrics of TaskManagers, by id. In one poll each is read once, however many jobs it has.
type jvmReadings map[string]map[string]float64

// readTaskManager leaves out a TaskManager that gives no figure, since it may just have left.
func (m *measurement) readTaskManager(ctx context.Context, tm flinkapi.TaskManager) {
	metrics, isRead := m.jvms[tm.ID]
	if !isRead {
		metrics, _ = m.client.TaskManagerMetrics(ctx, tm.ID, flinkapi.CPULoadMetric, flinkapi.CollectionMetric, flinkapi.CollectionTimeMetric,
			onCPUMetric, throttledMetric, limitMetric)
		m.jvms[tm.ID] = metrics
	}
	m.figures.Collecting[tm.ID] = m.collectingShare(tm.ID, metrics)
	load, isKnown := metrics[flinkapi.CPULoadMetric]
	cores := load * float64(tm.Hardware.Cores)
	if millis, hasProbe := metrics[onCPUMetric]; hasProbe {
		cores, isKnown = millis/1000, true
		limit := min(max(0, metrics[limitMetric]), maxJVMCores)
		m.figures.Containers[tm.ID] = fleet.Container{Limit: scoring.Cores(limit), Throttled: asShare(metrics[throttledMetric])}
	}
	if isKnown && cores >= 0 && cores <= maxJVMCores {
		m.figures.JVMCPU[tm.ID] = scoring.Cores(cores)
	}
}

// collectingShare takes Flink's own rate only at first, as that is a mean over a whole minute.
func (m *measurement) collectingShare(taskManager string, metrics map[string]float64) float64 {
	// One long collection is no shortage.
	const windowMillis = 20_000
	if total, isGiven := metrics[flinkapi.CollectionTimeMetric]; isGiven {
		fetchedAt := m.figures.At.Add(-m.figures.Delay)
		m.collections[taskManager] = slices.Clone(m.job.collections[taskManager]).with(float64(fetchedAt.UnixMilli()), total, windowMillis)
	}
	if first, last, millis := m.collections[taskManager].span(); millis >= windowMillis {
		return asShare((last - first) / millis)
	}
	return asShare(metrics[flinkapi.CollectionMetric] / 1000)
}

func (m *measurement) readThreads(ctx context.Context, vertex fleet.Vertex) error {
	var probed []int
	for _, s := range vertex.Subtasks {
		if _, hasProbe := m.figures.Containers[s.TaskManager]; hasProbe {
			probed = append(probed, s.Index)
		}
	}
	bySubtask, err := m.client.SubtaskMetrics(ctx, m.job.id, vertex.ID, probed, onCPUMetric, waitingMetric)
	for i := range vertex.Subtasks {
		s := &vertex.Subtasks[i]
		onCPU, hasOnCPU := bySubtask[s.Index][onCPUMetric]
		waiting, hasWaiting := bySubtask[s.Index][waitingMetric]
		if !hasOnCPU || !hasWaiting {
			continue
		}
		s.Thread = &fleet.ThreadTime{OnCPU: asShare(onCPU / 1000), Waiting: asShare(waiting / 1000)}
		if s.IsLegacySource {
			s.Busy = min(s.Thread.Runnable(), 1-s.BackPressured)
		}
	}
	return err
}

func asShare(value float64) float64 { return min(1, max(0, value)) }
