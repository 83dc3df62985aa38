package web

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"slotwise/internal/status/report"
)

type jobList struct {
	window
	Report   report.Report
	Headings []heading
	Jobs     []report.Job
}

// orLast sorts a figure that is not known below all others.
func orLast[T ~float64](figure *T) float64 {
	if figure == nil {
		return -1
	}
	return float64(*figure)
}

func urgencyOf(job report.Job) int {
	switch {
	case job.Verdict.IsTrouble():
		return 0
	case job.Verdict.IsHealthy():
		return 2
	}
	return 1
}

func jobColumns() []column[report.Job] {
	type job = report.Job
	return []column[job]{
		by("name", "Job", false, func(j job) string { return strings.ToLower(j.Name) }),
		by("verdict", "Verdict", false, urgencyOf),
		by("lag", "Lag", true, func(j job) float64 { return orLast(j.LagSeconds()) }),
		by("used", "CPU used", true, func(j job) float64 { return orLast(j.CPU.Used) }),
		by("requested", "CPU requested", true, func(j job) float64 { return orLast(j.CPU.Requested) }),
		by("gain", "Best option", false, func(j job) float64 { return -j.SpeedUp }),
	}
}

func (p *Pages) jobs(ctx context.Context, q query) (_ any, err error) {
	var list jobList
	if list.Report, err = p.latestReport(ctx); err != nil {
		return nil, err
	}
	wanted := strings.Fields(q.search())
	jobs := slices.DeleteFunc(slices.Clone(list.Report.Jobs), func(job report.Job) bool {
		text := strings.ToLower(strings.Join([]string{job.Name, job.Cluster, job.ID, string(job.Verdict)}, " "))
		return slices.ContainsFunc(wanted, func(word string) bool { return !strings.Contains(text, word) })
	})
	list.Headings = sortRows(jobs, cmp.Or(q.Get("sort"), "verdict"), jobColumns())
	list.window, err = q.window(len(jobs))
	list.Jobs = jobs[list.From:list.To]
	return list, err
}
