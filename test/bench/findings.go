package main

import (
	"context"
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"slotwise/internal/diagnosis"
	"slotwise/test/lab"
)

// A verdict must come within timeToVerdict, and then stay for timeKept.
const timeToVerdict, timeKept = 90 * time.Second, 45 * time.Second

// finding is what one service made of one cause.
type finding struct {
	Flink    string            `json:"flink"`
	Cause    string            `json:"cause"`
	HasProbe bool              `json:"probe"`
	Wanted   diagnosis.Verdict `json:"wanted"`
	// Seconds is when the wanted verdict first came. It is 0 if it did not.
	Seconds float64 `json:"seconds"`
	WasLost bool    `json:"lost"`
	// Last is the diagnosis at the end.
	Last diagnosis.Diagnosis `json:"last"`
}

// newFindings are for a service that sees the probe, and one that does not.
func newFindings(flink, cause string, wanted diagnosis.Verdict) []finding {
	return []finding{{Flink: flink, Cause: cause, Wanted: wanted, HasProbe: true}, {Flink: flink, Cause: cause, Wanted: wanted}}
}

// askAgain waits a moment, and then adds what each service says to its finding.
func askAgain(ctx context.Context, job lab.Job, began time.Time, services []*lab.Service, findings []finding) error {
	if err := lab.Sleep(ctx, 2*time.Second); err != nil {
		return err
	}
	for i, service := range services {
		seen, err := service.Job(ctx, job)
		if err != nil {
			return err
		}
		findings[i].see(seen.Diagnosis, time.Since(began))
	}
	return nil
}

func (f *finding) see(found diagnosis.Diagnosis, after time.Duration) {
	if found.Verdict != f.Last.Verdict {
		fmt.Printf("  %-18s  probe %-5t  %3.0f s  %s: %s %s\n", f.Cause, f.HasProbe, after.Seconds(), found.Verdict, found.Summary, found.Remedy)
	}
	f.Last = found
	if found.Verdict == f.Wanted && f.Seconds == 0 {
		f.Seconds = rounded(after.Seconds())
	}
	f.WasLost = f.WasLost || (f.Seconds > 0 && found.Verdict != f.Wanted)
}

func (f *finding) isSettled(after time.Duration) bool {
	if f.Seconds == 0 {
		return after > timeToVerdict
	}
	return after.Seconds() >= f.Seconds+timeKept.Seconds()
}

func (f *finding) outcome() string {
	switch {
	case f.Seconds == 0 || f.Seconds > timeToVerdict.Seconds():
		return "WRONG"
	case f.WasLost:
		return "NOT KEPT"
	}
	return fmt.Sprintf("right after %.0f s", f.Seconds)
}

func printFindings(out io.Writer, all []finding) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nFLINK\tCAUSE\tPROBE\tVERDICT\tOUTCOME")
	for _, f := range all {
		fmt.Fprintf(table, "%s\t%s\t%t\t%s\t%s\n", f.Flink, f.Cause, f.HasProbe, f.Last.Verdict, f.outcome())
	}
	return table.Flush()
}
