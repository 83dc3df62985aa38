package web

import (
	"fmt"
	"html/template"
	"math"
	"net/url"
	"reflect"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"slotwise/internal/status/report"
	"slotwise/scoring"
	"slotwise/slots"
)

// maxRows keeps the page of a large cluster quick. The API has the rest.
const maxRows = 200

func formats(now func() time.Time, isNode func(string) bool) template.FuncMap {
	return template.FuncMap{
		"score":     formatScore,
		"percent":   func(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) },
		"whole":     func(number float64) string { return fmt.Sprintf("%.0f", number) },
		"cores":     func(cores scoring.Cores) string { return fmt.Sprintf("%.2f", cores) },
		"gibibytes": func(bytes scoring.Bytes) string { return fmt.Sprintf("%.1f", float64(bytes)/(1<<30)) },
		"seconds":   func(seconds float64) string { return (time.Duration(math.Round(seconds)) * time.Second).String() },
		"clock":     func(moment time.Time) string { return moment.UTC().Format("2006-01-02 15:04:05 UTC") },
		"ago": func(moment time.Time) string {
			if moment.IsZero() {
				return "never"
			}
			return duration.HumanDuration(max(0, now().Sub(moment))) + " ago"
		},
		"ratio":            func(part, whole float64) float64 { return part / max(whole, math.SmallestNonzeroFloat32) },
		"share":            func(part, whole int) float64 { return float64(part) / float64(max(1, whole)) },
		"minus":            func(a, b int) int { return a - b },
		"times":            func(a, b float64) float64 { return a * b },
		"plus":             func(a, b int) int { return a + b },
		"join":             strings.Join,
		"inPath":           url.PathEscape,
		"tone":             toneOf,
		"deltaRole":        deltaRole,
		"isNode":           isNode,
		"counted":          report.Counted,
		"speedUp":          report.Times,
		"throughputChange": report.ThroughputChange,
		"backlogChange":    report.BacklogChange,
		"tenth":            func(index int) string { return fmt.Sprint(10*index, "%") },
		"coreShare": func(part, whole scoring.Cores) float64 {
			return float64(part / max(whole, math.SmallestNonzeroFloat32))
		},
		"list": func(items ...string) []string { return items },
		"first": func(list any) any {
			rows := reflect.ValueOf(list)
			return rows.Slice(0, min(rows.Len(), maxRows)).Interface()
		},
		"few":         func(list []string) []string { return list[:min(len(list), 3)] },
		"isOld":       func(moment time.Time) bool { return now().Sub(moment) > 45*time.Second },
		"beyondFirst": func(length int) int { return max(0, length-maxRows) },
	}
}

// formatScore has more digits for a share among more nodes.
func formatScore(nodes int, value float64) string {
	return fmt.Sprintf("%.*f", max(3, 2+int(math.Ceil(math.Log10(float64(max(1, nodes)))))), value)
}

// toneOf picks a badge's colour and its sign.
func toneOf(word any) string {
	switch fmt.Sprint(word) {
	case "ok", "open", "alive", "applied", "better", "keeping-up", "succeeded", "won", "emptied", "checkpointed":
		return "good"
	case "warning", "silent", "absent", "proposed", "skew", "slow-operator", "waiting", "falling-behind", "catching-up", "ineffective", "worse",
		"capped", "no-node", "unavailable", "not applied", "not-applied", "degraded", "quarantined", "draining", "holding", "timed-out", "given-up":
		return "warn"
	case "failed", "gated", "hot", "hot-node", "slow", "slow-node", "throttled", "stalled", "restarting", "short-of-memory":
		return "bad"
	}
	return "plain"
}

func deltaRole(policy string) string {
	switch {
	case slots.PricesCPU(policy):
		return "δ only breaks ties for " + policy + "."
	case policy == slots.LeastLoad:
		return policy + " does not use δ."
	}
	return ""
}
