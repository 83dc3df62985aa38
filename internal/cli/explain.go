package cli

import (
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/spf13/cobra"

	"slotwise/internal/record"
)

func explainCommand() *cobra.Command {
	const short = "Say why a decision put each slot where it did"
	r := remoteCommand("explain DECISION", short, cobra.ExactArgs(1), func(r *remote, arguments []string) error {
		var output struct {
			Decision    record.Decision    `json:"decision"`
			Explanation record.Explanation `json:"explanation"`
		}
		if err := r.call(http.MethodGet, "/decisions/"+url.PathEscape(arguments[0]), nil, &output.Decision); err != nil {
			return err
		}
		output.Explanation = output.Decision.Explanation
		if r.asJSON {
			return printJSON(r.Command, output)
		}
		t := newTable(r.OutOrStdout())
		t.explanation(output.Decision, output.Explanation)
		return Failed("printing", t.Flush())
	})
	r.ValidArgsFunction = r.completions("decisions", "decisionId")
	return r.Command
}

func (t *table) explanation(d record.Decision, e record.Explanation) {
	t.row("Cluster:", d.Cluster)
	t.row("Time:", d.DecidedAt.Format(time.RFC3339))
	t.row("Jobs:", d.JobNames())
	t.row("Policy:", fmt.Sprintf("%s, with δ %g, in %s mode", d.Policy, d.Inputs.Options.Delta, d.Mode))
	t.row("Result:", d.Result())
	t.row("Against Flink:", e.VerdictInEffect()+": "+e.Summary)
	t.row()
	t.row("NODE", "STATE", "FREE-CPU", "P", "SLOTS", "FLINK-ALONE", "REASON")
	for _, node := range d.Nodes {
		t.row(node.Name, node.State, float64(node.Free.CPU), node.P, node.Picked, e.FlinkSlots[node.Name], node.Reason)
	}
	t.row()
	t.row("PICK", "TASKMANAGER", "NODE", "Y-BEFORE", "Y+P", "Y-AFTER")
	for i, pick := range e.Picks {
		t.row(i+1, pick.TaskManager, pick.Node, pick.YBefore, pick.YRaised, pick.YAfter)
	}
}
