package server

import (
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"slotwise/internal/protocol"
)

// metrics have no label that a caller or a cluster chooses, so their number is fixed.
type metrics struct {
	handler             http.Handler
	orderings, outcomes *prometheus.CounterVec
	assignments         *prometheus.CounterVec
	degraded            prometheus.Counter
	duration            prometheus.Histogram
}

func newMetrics(stages Stages) *metrics {
	m := &metrics{
		orderings: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "slotwise_orderings_total",
			Help: "Requests for an ordering, by result: apply, decline or error.",
		}, []string{"result"}),
		assignments: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "slotwise_assignments_total",
			Help: "Requests for an assignment of subtasks to slots, by result: apply, decline or error.",
		}, []string{"result"}),
		outcomes: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "slotwise_outcomes_total",
			Help: "Reports of hooks, by whether they applied the ordering.",
		}, []string{"applied"}),
		degraded: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "slotwise_degraded_orderings_total",
			Help: "Orderings that were made without Postgres.",
		}),
		duration: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name:    "slotwise_ordering_duration_seconds",
			Help:    "Time to answer a request for an ordering.",
			Buckets: prometheus.ExponentialBuckets(0.001, 2, 11),
		}),
	}
	// A series that starts at its first event would hide that event from rate().
	for _, result := range []string{"apply", "decline", "error"} {
		m.orderings.WithLabelValues(result)
		m.assignments.WithLabelValues(result)
	}
	m.outcomes.WithLabelValues("true")
	m.outcomes.WithLabelValues("false")
	registry := prometheus.NewRegistry()
	registry.MustRegister(m.orderings, m.assignments, m.outcomes, m.degraded, m.duration, fleetCollector{stages},
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m.handler = promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
	return m
}

func resultOf(isApplied bool, err error) string {
	switch {
	case err != nil:
		return "error"
	case isApplied:
		return "apply"
	}
	return "decline"
}

func (m *metrics) observeOrdering(answer protocol.Answer, err error, took time.Duration) {
	m.orderings.WithLabelValues(resultOf(answer.Apply, err)).Inc()
	if answer.Degraded {
		m.degraded.Inc()
	}
	m.duration.Observe(took.Seconds())
}

func (m *metrics) observeOutcome(outcome protocol.Outcome) {
	m.outcomes.WithLabelValues(strconv.FormatBool(outcome.Applied)).Inc()
}
