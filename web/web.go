// Package web is the page that shows operators the scores. It has no script and loads nothing
// from elsewhere.
package web

import (
	"embed"
	"fmt"
	"html/template"
	"time"

	"slotwise/internal/fleet"
	"slotwise/internal/placement"
	"slotwise/internal/settings"
	"slotwise/scoring"
	"slotwise/slots"
)

// Files are the template and the style sheet.
//
//go:embed index.html style.css
var Files embed.FS

// Page is what index.html shows.
type Page struct {
	Now      time.Time
	Settings settings.Settings
	Nodes    []placement.NodeStatus
	Clusters []placement.ClusterStatus
	Sources  []fleet.SourceStatus
}

// Templates holds index.html.
func Templates() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"pricesCPU": slots.PricesCPU,
		"score":     func(value float64) string { return fmt.Sprintf("%.3f", value) },
		"cores":     func(cores scoring.Cores) string { return fmt.Sprintf("%.2f", cores) },
		"gibibytes": func(bytes scoring.Bytes) string { return fmt.Sprintf("%.1f", float64(bytes)/(1<<30)) },
	}).ParseFS(Files, "index.html"))
}

// Ago says how long before the page a moment was.
func (p Page) Ago(moment time.Time) string {
	if moment.IsZero() {
		return "never"
	}
	return max(0, p.Now.Sub(moment)).Round(time.Second).String() + " ago"
}

// CurrentScores gives each node's Y, by node and then by cluster.
func (p Page) CurrentScores() map[string]map[string]float64 {
	scores := map[string]map[string]float64{}
	for _, cluster := range p.Clusters {
		for _, node := range cluster.Nodes {
			if scores[node.Name] == nil {
				scores[node.Name] = map[string]float64{}
			}
			scores[node.Name][cluster.Name] = node.Y
		}
	}
	return scores
}
