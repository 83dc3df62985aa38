package server

import (
	"context"
	"reflect"
	"time"

	"slotwise/internal/record"
	"slotwise/internal/status"
	"slotwise/internal/store"
	"slotwise/slots"
)

func (l *Loops) recordScores(ctx context.Context) error {
	nodes, err := l.Status.Nodes()
	if err != nil {
		return err
	}
	// Replicas round to the same moments, so that a new leader records none of them twice.
	at := l.Status.Now().Truncate(l.HistoryInterval)
	isDetail := at.Truncate(store.ThinnedInterval).Equal(l.lastRecorded.Truncate(store.ThinnedInterval))
	if err := l.markGap(ctx, nodes, at); err != nil {
		return err
	}
	scores := make(map[string]record.NodeScore, len(nodes))
	var changed []record.NodeScore
	for _, node := range nodes {
		score := node.AsScore()
		scores[node.Name] = score
		if !isDetail || !reflect.DeepEqual(score, l.lastScores[node.Name]) {
			score.RecordedAt, score.IsDetail = at, isDetail
			changed = append(changed, score)
		}
	}
	if err := l.background.RecordScores(ctx, changed); err != nil {
		return err
	}
	l.lastRecorded, l.lastScores = at, scores
	return nil
}

func (l *Loops) recordJobs(ctx context.Context) error {
	return l.background.RecordSamples(ctx, l.Status.Samples(ctx, l.Status.Now().Truncate(l.HistoryInterval)), l.HistoryInterval)
}

// markGap records the nodes as unknown just before a moment, if no replica has recorded them lately. A score that has
// not changed is not stored again, so a chart could not tell a gap from a steady load.
func (l *Loops) markGap(ctx context.Context, nodes []status.NodeStatus, at time.Time) error {
	isLongAgo := func(moment time.Time) bool { return at.Sub(moment) > 2*l.HistoryInterval }
	if !isLongAgo(l.lastRecorded) {
		return nil
	}
	last, err := l.background.LastScoredAt(ctx)
	if err != nil || last == nil || !isLongAgo(*last) {
		return err
	}
	l.lastScores = nil
	unknown := make([]record.NodeScore, len(nodes))
	for i, node := range nodes {
		unknown[i] = record.NodeScore{Node: node.Name, RecordedAt: at.Add(-l.HistoryInterval), State: slots.Unknown, Allocatable: node.Allocatable}
	}
	return l.background.RecordScores(ctx, unknown)
}
