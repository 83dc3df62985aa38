package cli

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"slotwise/internal/record"
	"slotwise/internal/status/report"
	"slotwise/web"
)

// ReportCommand asks the service if watch returns nil.
func ReportCommand(watch func(*cobra.Command) (*report.Report, error)) *cobra.Command {
	var htmlFile string
	const short = "Say what holds each job back, and what Slotwise would gain or has gained"
	r := remoteCommand("report", short, cobra.NoArgs, func(r *remote, _ []string) error {
		made, err := watch(r.Command)
		if err != nil {
			return err
		}
		if made == nil {
			if err := r.call(http.MethodGet, "/report", nil, &made); err != nil {
				return fmt.Errorf("%w; to report with no service, pass --kubeconfig or --flink", err)
			}
		}
		// Print first, so that a file that can't be written does not lose the minute's watch.
		if r.asJSON {
			err = printJSON(r.Command, made)
		} else {
			err = Failed("printing", printGains(r.OutOrStdout(), *made))
		}
		if err != nil || htmlFile == "" {
			return err
		}
		return Failed("--html", writeHTML(htmlFile, *made))
	})
	r.Flags().StringVar(&htmlFile, "html", "", "also write the report, with charts, to this HTML `file`")
	return r.Command
}

func writeHTML(path string, made report.Report) error {
	var page bytes.Buffer
	if err := web.WriteReport(&page, made); err != nil {
		return err
	}
	return os.WriteFile(path, page.Bytes(), 0o644)
}

func printGains(out io.Writer, made report.Report) error {
	t := newTable(out)
	t.row(made.Headline)
	if len(made.Jobs) > 0 {
		t.row()
		t.row("PREDICTED GAIN", "VERDICT", "CLUSTER", "JOB")
	}
	for _, job := range made.Jobs {
		t.row(job.Gain(), job.Verdict, job.Cluster, job.Name)
	}
	for _, job := range made.Jobs {
		if job.Remedy != "" || job.Gains() || job.SizeAdvice != "" {
			t.job(job)
		}
	}
	t.row()
	t.fleet(made.Fleet)
	if made.History != nil {
		t.history(*made.History)
	}
	for _, gap := range made.Gaps {
		t.row("Could not read " + gap)
	}
	return t.Flush()
}

func (t *table) job(job report.Job) {
	t.row()
	t.row(job.Name + " in " + job.Cluster)
	t.row("  Evidence:", job.Summary)
	if job.Remedy != "" {
		t.row("  Remedy:", job.Remedy)
	}
	t.row("  Gain:", job.Gain()+", "+job.Reasoning())
	if job.GainsByALoan() && job.Option.SwitchOn != "" {
		t.row("  To lend:", job.Option.SwitchOn)
	}
	if job.SizeAdvice != "" {
		t.row("  Size:", job.SizeAdvice)
	}
}

func (t *table) fleet(fleet report.Fleet) {
	if fleet.ReadNodes == 0 {
		t.row("No node has a reading, so hot nodes, slow nodes and unused cores are not known.")
		return
	}
	t.row("Nodes with a reading:", fmt.Sprintf("%d of %d", fleet.ReadNodes, fleet.Nodes))
	t.row("Hot nodes:", someOf(fleet.Hot, func(node report.Node) string { return fmt.Sprintf("%s (%.0f%%)", node.Name, 100*node.Load) }))
	t.row("Slow nodes:", someOf(fleet.Slow, func(node report.Node) string { return node.Name + " " + node.SpeedInWords() }))
	unused := "not known without Kubernetes"
	if cores := fleet.Cores; cores != nil {
		unused = fmt.Sprintf("%.1f of the %.1f that are requested", cores.Unused, cores.Requested)
	}
	t.row("Unused cores:", unused)
}

func someOf(nodes []report.Node, describe func(report.Node) string) string {
	const maxNamed = 5
	if len(nodes) == 0 {
		return "none was found"
	}
	var names []string
	for _, node := range nodes[:min(len(nodes), maxNamed)] {
		names = append(names, describe(node))
	}
	if len(nodes) > maxNamed {
		names = append(names, fmt.Sprintf("and %d more", len(nodes)-maxNamed))
	}
	return strings.Join(names, ", ")
}

func (t *table) history(history report.History) {
	if history.SavableCores > 0 {
		t.row("Smaller sizes would save:", fmt.Sprintf("%.1f cores, or %.1f core-hours so far", history.SavableCores, history.SavableCoreHours))
	}
	if history.Shadow.All > 0 {
		t.row("Shadow decisions, predicted:", history.Shadow)
	}
	if history.Applied.All > 0 {
		t.row("Applied decisions, predicted:", history.Applied)
	}
	if len(history.Moves) == 0 {
		return
	}
	t.row()
	t.row("MOVED", "PREDICTED", "MEASURED", "RECORDS A SECOND", "BACKLOG", "OUTCOME", "JOB")
	for _, move := range history.Moves {
		t.move(move)
	}
}

func (t *table) move(move record.Move) {
	result := move.Result
	t.row(move.ChangedAt, report.Times(move.SpeedUp), report.Times(result.SpeedUp()),
		report.ThroughputChange(result), report.BacklogChange(result), move.Outcome(), move.JobName)
}
