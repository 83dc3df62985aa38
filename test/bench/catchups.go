package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"text/tabwriter"

	"slotwise/internal/diagnosis"
)

// catchUpErrors are the worst of one catch-up, each over what is allowed. So 1 is the bound.
type catchUpErrors struct{ backlog, timeLeft float64 }

// errorsOf takes the glances from a restore to the end of its catch-up. A figure that is missing counts as 0.
func errorsOf(glances []glance) (worst catchUpErrors) {
	const backlogFrom, backlogShare, timeShare, slackSeconds = 25, 0.2, 0.25, 10
	end := glances[len(glances)-1].Seconds
	for _, g := range glances {
		var said float64
		if g.Said.Backlog != nil {
			said = g.Said.Backlog.Records
		}
		if truth := float64(g.TrueBacklog); g.Seconds >= backlogFrom {
			worst.backlog = max(worst.backlog, math.Abs(said-truth)/max(backlogShare*truth, slackSeconds*g.Input))
		}
		if left := end - g.Seconds; g.Seconds >= end/2 && g.Said.Verdict == diagnosis.CatchingUp {
			worst.timeLeft = max(worst.timeLeft, math.Abs(g.Said.SecondsLeft-left)/max(timeShare*left, slackSeconds))
		}
	}
	return worst
}

func printCatchUps(out io.Writer, all []glance) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nCAUSE\tSECONDS\tWORST ERROR OF THE BACKLOG, OVER 20% OR 10 S OF INPUT\tOF THE TIME LEFT, OVER 25% OR 10 S")
	for _, cause := range ailings {
		glances := slices.DeleteFunc(slices.Clone(all), func(g glance) bool { return g.Cause != cause.name })
		if cause.wanted == diagnosis.CatchingUp {
			worst := errorsOf(glances)
			fmt.Fprintf(table, "%s\t%.0f\t%.2f\t%.2f\n", cause.name, glances[len(glances)-1].Seconds, worst.backlog, worst.timeLeft)
		}
	}
	return table.Flush()
}
