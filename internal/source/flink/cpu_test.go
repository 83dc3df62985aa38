package flink

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"slotwise/flinkapi"
)

func TestCollectionsShowSoonerThanInFlinksOwnRate(t *testing.T) {
	job, began := &meteredJob{}, time.Now()
	var shares []float64
	for i, total := range []float64{1000, 1000, 1000, 8000, 15_000} {
		m := newMeasurement(job, nil, nil, nil, 0)
		m.figures.At = began.Add(time.Duration(i) * 10 * time.Second)
		shares = append(shares, m.collectingShare("tm", map[string]float64{flinkapi.CollectionTimeMetric: total, flinkapi.CollectionMetric: 20}))
		m.finish()
	}
	require.Equal(t, []float64{0.02, 0.02, 0, 0.35, 0.7}, shares)
}
