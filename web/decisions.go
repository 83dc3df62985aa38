package web

import (
	"cmp"
	"context"
	"slices"
	"time"

	"slotwise/internal/record"
	"slotwise/internal/settings"
	"slotwise/internal/store"
	"slotwise/slots"
)

type decisionList struct {
	Clusters []string
	Rows     []store.ListedDecision
	// Tally is of all that match, whatever their verdict.
	Tally record.Tally
	Older string
}

func (q query) decisionFilter(now time.Time) (store.Filter, error) {
	filter := store.Filter{Cluster: q.Get("cluster"), Job: q.Get("job"), NodePart: q.Get("node"), Mode: settings.Mode(q.Get("mode"))}
	hours, err := q.number("hours", 0, 0, 8760)
	if hours > 0 {
		filter.Since = now.Add(-time.Duration(hours * float64(time.Hour)))
	}
	return filter, err
}

func (p *Pages) decisions(ctx context.Context, q query) (any, error) {
	page, badPage := q.page(25)
	filter, badFilter := q.decisionFilter(p.Service.Now())
	if err := cmp.Or(badPage, badFilter); err != nil {
		return nil, err
	}
	tally, tallyErr := p.Service.Store.Tally(ctx, filter)
	filter.Verdict = q.Get("verdict")
	listed, cursor, listErr := p.Service.Store.Decisions(ctx, filter, page)
	clusters, err := p.Service.ClusterNames(ctx)
	return decisionList{clusters, listed, tally, older(page, len(listed), cursor)}, cmp.Or(tallyErr, listErr, err)
}

type decisionPage struct {
	Decision record.Decision
	record.Explanation
	// Read is by node: what the policy saw of it.
	Read map[string]slots.Node
	Seen []seenNodes
}

// seenNodes are the nodes under one job's options.
type seenNodes struct {
	// For is empty if all jobs of the decision had the same options.
	For       string
	Nodes     []slots.NodeResult
	Standings map[string]slots.Standing
}

// Figure says what the standings are, if there are any.
func (s seenNodes) Figure() string {
	for _, standing := range s.Standings {
		return standing.Figure
	}
	return ""
}

// seenByEach has one table if all jobs had the same options, and else one for each job.
func seenByEach(d record.Decision) (all []seenNodes) {
	const mostJobs = 10
	jobs, names := d.Inputs.Jobs, d.JobNames()
	isOfItsOwn := func(job slots.Job) bool { return d.Inputs.OptionsOf(job) != d.Inputs.OptionsOf(jobs[0]) }
	if !slices.ContainsFunc(jobs, isOfItsOwn) {
		return []seenNodes{{Nodes: d.Nodes, Standings: d.Explanation.Standings}}
	}
	for i, job := range jobs[:min(len(jobs), mostJobs)] {
		nodes, standings := slots.SeenBy(d.Inputs, job, d.Jobs[i].Order)
		all = append(all, seenNodes{names[i], nodes, standings})
	}
	return all
}

func (p *Pages) decision(ctx context.Context, q query) (_ any, err error) {
	page := decisionPage{Read: map[string]slots.Node{}}
	page.Decision, err = p.Service.Store.Decision(ctx, q.Get("id"))
	if err != nil {
		return nil, err
	}
	for _, node := range page.Decision.Inputs.Nodes {
		page.Read[node.Name] = node
	}
	page.Explanation = page.Decision.Explanation
	involved := func(node slots.NodeResult) int { return min(1, node.Picked+page.FlinkSlots[node.Name]) }
	page.Seen = seenByEach(page.Decision)
	for _, seen := range page.Seen {
		slices.SortStableFunc(seen.Nodes, func(a, b slots.NodeResult) int { return involved(b) - involved(a) })
	}
	return page, nil
}
