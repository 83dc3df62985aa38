package cli

import (
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"slotwise/internal/status/doctor"
)

func doctorCommand() *cobra.Command {
	var strict bool
	const short = "Check each link from Postgres to the hook, and say how to fix a broken one"
	r := remoteCommand("doctor", short, cobra.NoArgs, func(r *remote, _ []string) error {
		var report doctor.Report
		if err := r.call(http.MethodGet, "/checks", nil, &report); err != nil {
			return err
		}
		if err := printReport(r, report); err != nil {
			return err
		}
		failures, warnings := report.Count(doctor.Failed), report.Count(doctor.Warning)
		if failures > 0 || (strict && warnings > 0) {
			return failure{fmt.Errorf("checks that failed: %d; warnings: %d", failures, warnings)}
		}
		return nil
	})
	r.Flags().BoolVar(&strict, "strict", false, "exit with 1 for a warning too")
	return r.Command
}

func printReport(r *remote, report doctor.Report) error {
	if r.asJSON {
		return printJSON(r.Command, report)
	}
	t := newTable(r.OutOrStdout())
	t.row("LINK", "STATUS", "DETAIL")
	for _, check := range report.Checks {
		t.row(check.Link, check.Status, check.Detail)
		if check.Fix != "" {
			t.row("", "", "Fix: "+check.Fix)
		}
	}
	return Failed("printing", t.Flush())
}
