package capacity

import (
	"context"
	"maps"
	"math"
	"slices"

	"slotwise/internal/diagnosis"
	"slotwise/internal/fleet"
	"slotwise/internal/record"
)

// speedSample is one job's word on a node, with the share of CPU that the node's reading had then.
type speedSample struct {
	record.LearnedSpeed
	node    string
	nodeCPU float64
}

func (j *watchedJob) addSpeeds(v *View, job fleet.Job, samples []diagnosis.NodeSample) {
	// A sample stands for the time since the last, but one sample must not convince by itself.
	const maxSeconds = 15
	seconds := min(job.Figures.At.Sub(j.figuresAt).Seconds(), maxSeconds)
	for _, sample := range samples {
		speed := record.LearnedSpeed{
			Measured: sample.Speed, EvidenceSeconds: seconds, MeasuredAt: job.Figures.At,
			Cluster: v.cluster, Job: job.ID, Subtasks: sample.Subtasks,
		}
		j.unconfirmed = append(j.unconfirmed, speedSample{speed, sample.Node, v.CPUShare(sample.Node)})
	}
}

// speedLearner pools samples in memory, so that a large fleet's speeds need not all be written at each poll. Its maps are by [record.NodeKey].
type speedLearner struct {
	current, stored map[string]record.LearnedSpeed
	// due are to be stored.
	due map[string]record.LearnedSpeed
}

func newSpeedLearner(stored map[string]record.LearnedSpeed) speedLearner {
	l := speedLearner{map[string]record.LearnedSpeed{}, map[string]record.LearnedSpeed{}, map[string]record.LearnedSpeed{}}
	maps.Copy(l.current, stored)
	maps.Copy(l.stored, stored)
	return l
}

// confirm takes in the samples whose node has been read since. Readings are late, so until then a new
// neighbour would pass for a slow node. A sample is dropped if the node turns out to have been fuller.
func (l speedLearner) confirm(v *View, job *watchedJob) {
	const maxRise = 0.1
	job.unconfirmed = slices.DeleteFunc(job.unconfirmed, func(sample speedSample) bool {
		reading := v.Reading(sample.node)
		if reading != nil && reading.At.Before(sample.MeasuredAt) {
			return false
		}
		if reading != nil && v.CPUShare(sample.node) <= sample.nodeCPU+maxRise {
			l.add(record.NodeKey(v.Namespace(), sample.node), sample)
		}
		return true
	})
}

func (l speedLearner) add(key string, sample speedSample) {
	const notableChange = 0.03
	speed, stored := l.current[key].With(sample.LearnedSpeed), l.stored[key]
	l.current[key] = speed
	now := speed.MeasuredAt
	hasChanged := math.Abs(speed.At(now)/stored.At(now)-1) > notableChange
	// Evidence that is not stored is lost when the job ends, and a speed with little of it soon fades.
	hasMoreEvidence := speed.EvidenceSeconds >= 2*stored.EvidenceSeconds && speed.Confidence(now) == 1
	if hasChanged || hasMoreEvidence || now.Sub(stored.MeasuredAt) >= rewriteInterval {
		l.due[key] = speed
	}
}

func (l speedLearner) store(ctx context.Context, store LearnerStore) error {
	if err := store.RecordSpeeds(ctx, l.due); err != nil {
		return err
	}
	maps.Copy(l.stored, l.due)
	clear(l.due)
	return nil
}

// forget drops the nodes that have left the fleet.
func (l speedLearner) forget(snapshot *fleet.Snapshot) {
	isGone := func(key string, _ record.LearnedSpeed) bool {
		_, node := record.SplitNodeKey(key)
		return snapshot.Node(node) == nil
	}
	maps.DeleteFunc(l.current, isGone)
	maps.DeleteFunc(l.stored, isGone)
}
