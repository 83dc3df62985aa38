package web

import (
	"cmp"
	"fmt"
	"time"

	"slotwise/internal/record"
	"slotwise/scoring"
)

// jobChartsOf takes the samples oldest first. It returns nil if they are too few for a line.
func jobChartsOf(samples []record.JobSample, loans []record.Loan, moves []record.Move) []lineChart {
	if len(samples) < 2 {
		return nil
	}
	worstLag, mostCores := 1.0, scoring.Cores(0.1)
	times := make([]time.Time, len(samples))
	for i, s := range samples {
		times[i] = s.At
		worstLag = max(worstLag, *cmp.Or(s.LagSeconds, &worstLag))
		mostCores = max(mostCores, *cmp.Or(s.Usage, &mostCores), *cmp.Or(s.Limit, &mostCores))
	}
	lag, cpu := chartOver(times, "Lag", fmt.Sprintf("%.0f s", worstLag)), chartOver(times, "CPU", fmt.Sprintf("%.2f cores", mostCores))
	lag.draw("Seconds of input", func(i int) float64 { return shareOf(samples[i].LagSeconds, worstLag) })
	cpu.draw("Used", func(i int) float64 { return shareOf(samples[i].Usage, mostCores) })
	cpu.draw("Limit", func(i int) float64 { return shareOf(samples[i].Limit, mostCores) })
	for _, loan := range loans {
		cpu.mark("loan", fmt.Sprintf("A loan of up to %.2f cores, as %s", loan.MostCores, loan.Cause), loan.BeganAt, loan.CountedAt)
	}
	for _, move := range moves {
		if move.WasMade() {
			cpu.mark("move", "A move: "+move.Outcome(), move.ApprovedAt, move.ApprovedAt)
		}
	}
	lag.Marks = cpu.Marks
	return []lineChart{lag, cpu}
}
