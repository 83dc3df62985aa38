package web

import (
	"context"
	"html/template"
	"io"
	"slices"
	"time"

	"slotwise/internal/status/report"
)

type reportPage struct {
	report.Report
	// Style is set for a report that is a file of its own. That has no links, and lists all jobs.
	Style template.CSS
}

// Shown are the jobs to list.
func (r reportPage) Shown() []report.Job {
	if r.Style != "" {
		return r.Jobs
	}
	return r.Jobs[:min(len(r.Jobs), maxRows)]
}

// HighestGain and MostNodes are the ends of the charts' scales.
func (r reportPage) HighestGain() float64 { return max(2, r.Jobs[0].SpeedUp) }
func (r reportPage) MostNodes() int       { return slices.Max(r.Fleet.ByLoad) }

func (p *Pages) report(ctx context.Context, _ query) (any, error) {
	latest, err := p.latestReport(ctx)
	return reportPage{Report: latest}, err
}

// latestReport makes one only if none is at hand, or if the last has no job, as just after a start.
func (p *Pages) latestReport(ctx context.Context) (report.Report, error) {
	if latest := p.Reporter.Latest(); latest != nil && len(latest.Jobs) > 0 {
		return *latest, nil
	}
	return p.Reporter.Make(ctx, p.Service.Store)
}

// WriteReport writes one HTML file, which loads nothing and runs no script.
func WriteReport(out io.Writer, made report.Report) error {
	style, err := files.ReadFile("static/style.css")
	if err != nil {
		return err
	}
	templates := parseTemplates(func() time.Time { return made.MadeAt }, func(string) bool { return false })
	return templates.ExecuteTemplate(out, "reportFile", reportPage{made, template.CSS(style)})
}
