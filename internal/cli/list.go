package cli

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"slotwise/internal/record"
	"slotwise/internal/status"
	"slotwise/internal/store"
)

func nodesCommand() *cobra.Command {
	return remoteCommand("nodes", "List the nodes, with their load and scores", cobra.NoArgs, func(r *remote, _ []string) error {
		return show(r, http.MethodGet, "/nodes", nil, func(t *table, list struct{ Nodes []status.NodeStatus }) {
			t.row("NODE", "STATE", "CPU", "MEMORY", "C", "M", "P", "READ", "REASON")
			for _, node := range list.Nodes {
				cpu, memory := "?", "?"
				if node.Usage != nil {
					cpu, memory = fmt.Sprintf("%.0f%%", 100*node.Load()), fmt.Sprintf("%.0f%%", 100*node.MemoryLoad())
				}
				t.row(node.Name, node.State, cpu, memory, node.C, node.M, node.P, node.ReadAt, node.Reason)
			}
		})
	}).Command
}

func clustersCommand() *cobra.Command {
	const short = "List the Flink clusters, with the state of their hooks"
	return remoteCommand("clusters", short, cobra.NoArgs, func(r *remote, _ []string) error {
		return show(r, http.MethodGet, "/clusters", nil, func(t *table, list struct{ Clusters []status.ClusterStatus }) {
			t.row("CLUSTER", "HOOK", "POLICY", "DELTA", "TASKMANAGERS", "JOBS", "NO-CHOICE", "ORDERINGS")
			for _, c := range list.Clusters {
				t.row(c.Name, c.Hook.State(), c.Settings.Policy, fmt.Sprint(c.Settings.Delta), len(c.TaskManagers), len(c.Jobs),
					fmt.Sprint(c.Choices.WithoutChoice, "/", c.Choices.Requests), cmp.Or(c.Reason, "applied"))
			}
		})
	}).Command
}

// pageOptions are the flags of a list that runs from new to old.
type pageOptions struct {
	limit  int
	cursor int64
}

func (o *pageOptions) define(r *remote) {
	r.Flags().IntVar(&o.limit, "limit", 50, "how many to list, up to 1000")
	r.Flags().Int64Var(&o.cursor, "cursor", 0, "go on from where an earlier list ended")
}

func (o pageOptions) query(filters url.Values) string {
	filters.Set("limit", strconv.Itoa(o.limit))
	filters.Set("cursor", strconv.FormatInt(o.cursor, 10))
	return "?" + filters.Encode()
}

type page struct{ NextCursor int64 }

func (p page) hint(r *remote) {
	if p.NextCursor != 0 {
		r.PrintErrf("For older ones, add --cursor %d\n", p.NextCursor)
	}
}

func decisionsCommand() *cobra.Command {
	var filter store.Filter
	var paging pageOptions
	r := remoteCommand("decisions", "List the decisions, newest first", cobra.NoArgs, func(r *remote, _ []string) error {
		query := paging.query(url.Values{"cluster": {filter.Cluster}, "job": {filter.Job}, "node": {filter.Node}})
		return show(r, http.MethodGet, "/decisions"+query, nil, func(t *table, list struct {
			page
			Decisions []store.ListedDecision
		}) {
			t.row("DECISION", "AGE", "CLUSTER", "JOBS", "POLICY", "NODES", "RESULT")
			for _, d := range list.Decisions {
				t.row(d.DecisionID, d.DecidedAt, d.Cluster, d.JobNames, d.Policy, d.Nodes, d.Result())
			}
			list.hint(r)
		})
	})
	r.clusterFlag(&filter.Cluster, "only those of this `cluster`")
	r.Flags().StringVar(&filter.Job, "job", "", "only those with this `text` in a job's name or id")
	r.Flags().StringVar(&filter.Node, "node", "", "only those that gave this `node` a slot")
	cobra.CheckErr(r.RegisterFlagCompletionFunc("node", r.completions("nodes", "name")))
	paging.define(r)
	return r.Command
}

func movesCommand() *cobra.Command {
	var cluster string
	var paging pageOptions
	const short = "List proposed moves and those that were made, newest first"
	r := remoteCommand("moves", short, cobra.NoArgs, func(r *remote, _ []string) error {
		return show(r, http.MethodGet, "/moves"+paging.query(url.Values{"cluster": {cluster}}), nil, func(t *table, list struct {
			page
			Moves []record.Move
		}) {
			t.moves(list.Moves...)
			list.hint(r)
		})
	})
	r.clusterFlag(&cluster, "only those of this `cluster`")
	paging.define(r)
	return r.Command
}

func loansCommand() *cobra.Command {
	var cluster string
	var paging pageOptions
	r := remoteCommand("loans", "List the loans of CPU, newest first", cobra.NoArgs, func(r *remote, _ []string) error {
		return show(r, http.MethodGet, "/loans"+paging.query(url.Values{"cluster": {cluster}}), nil, func(t *table, list struct {
			page
			Loans []record.Loan
		}) {
			t.row("AGE", "CLUSTER", "LENGTH", "CORES", "CORE-SECONDS", "LEAST GAIN", "BEGAN AS", "ENDED AS")
			for _, loan := range list.Loans {
				gain := "?"
				if loan.GainSeconds != nil {
					gain = fmt.Sprintf("%.0fs", *loan.GainSeconds)
				}
				t.row(loan.BeganAt, loan.Cluster, loan.Length().Round(time.Second), float64(loan.MostCores), fmt.Sprintf("%.0f", loan.CoreSeconds),
					gain, loan.Cause, cmp.Or(loan.EndCause, "(it lasts)"))
			}
			list.hint(r)
		})
	})
	r.clusterFlag(&cluster, "only those of this `cluster`")
	paging.define(r)
	return r.Command
}

func holdsCommand() *cobra.Command {
	var cluster string
	var paging pageOptions
	r := remoteCommand("holds", "List the evictions that were held, newest first", cobra.NoArgs, func(r *remote, _ []string) error {
		return show(r, http.MethodGet, "/holds"+paging.query(url.Values{"cluster": {cluster}}), nil, func(t *table, list struct {
			page
			Holds []record.Hold
		}) {
			t.row("AGE", "CLUSTER", "POD", "NODE", "STATE", "PAUSE", "REASON")
			for _, hold := range list.Holds {
				pause := "?"
				if hold.LongestPause() > 0 {
					pause = fmt.Sprintf("%.0fs", hold.LongestPause())
				}
				t.row(hold.BeganAt, hold.Cluster, hold.Pod, hold.Node, hold.State, pause, hold.Reason)
			}
			list.hint(r)
		})
	})
	r.clusterFlag(&cluster, "only those of this `cluster`")
	paging.define(r)
	return r.Command
}

func auditCommand() *cobra.Command {
	var paging pageOptions
	r := remoteCommand("audit", "List who asked for which change, newest first", cobra.NoArgs, func(r *remote, _ []string) error {
		return show(r, http.MethodGet, "/audit"+paging.query(url.Values{}), nil, func(t *table, list struct {
			page
			Entries []store.AuditEntry
		}) {
			t.row("AGE", "ACTOR", "STATUS", "ACTION", "BODY")
			for _, entry := range list.Entries {
				t.row(entry.AskedAt, entry.Actor, entry.Status, entry.Action, entry.Body)
			}
			list.hint(r)
		})
	})
	paging.define(r)
	return r.Command
}

func (t *table) moves(list ...record.Move) {
	t.row("MOVE", "AGE", "CLUSTER", "JOB", "FROM", "GAIN", "COST", "STATE", "REASON")
	for _, m := range list {
		gain, cost := fmt.Sprintf("%.0fs", m.GainSeconds), fmt.Sprintf("%.0fs", m.CostSeconds)
		from := m.Sources()
		if m.Rebalance {
			from = []string{"(rebalance)"}
		}
		t.row(m.ID, m.ChangedAt, m.Cluster, m.JobName, from, gain, cost, m.State, m.Reason)
	}
}
