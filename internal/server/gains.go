package server

import (
	"slotwise/internal/diagnosis"
	"slotwise/internal/record"
	"slotwise/internal/status/report"
)

// collectGains leaves out what is not known. The report may be nil.
func collectGains(out scrape, latest *report.Report) {
	if latest == nil {
		return
	}
	byVerdict := map[diagnosis.Verdict]float64{diagnosis.KeepingUp: 0}
	byGain := map[string]float64{"some": 0, "none": 0, "unknown": 0}
	for _, job := range latest.Jobs {
		byVerdict[job.Verdict]++
		if job.Gains() {
			byGain["some"]++
		} else {
			byGain[job.Gain()]++
		}
	}
	gaugeBy(out, "jobs", "Running jobs, by verdict.", "verdict", byVerdict)
	gaugeBy(out, "jobs_by_predicted_gain", "Running jobs, by whether another placement would help them.", "gain", byGain)
	if byGain["some"]+byGain["none"] > 0 {
		out.gauge("highest_predicted_speed_up", "What the job that would gain most is predicted to gain.", max(1, latest.Jobs[0].SpeedUp))
	}
	history := latest.History
	if history == nil {
		return
	}
	var longest float64
	for _, loan := range history.Loans {
		longest = max(longest, loan.Length().Seconds())
	}
	out.gauge("longest_loan_seconds", "How long the oldest loan that lasts has lasted.", longest)
	collectTally(out, "shadow", history.Shadow)
	collectTally(out, "applied", history.Applied)
	out.gauge("measured_moves", "Recent moves and rebalances whose throughput is known before and after.", float64(history.MeasuredMoves()))
	if history.MeasuredMoves() > 0 {
		out.gauge("measured_move_speed_up", "The geometric mean of their throughput after, over that before.", history.MeasuredSpeedUp())
	}
}

func collectTally(out scrape, mode string, tally record.Tally) {
	gaugeBy(out, mode+"_decisions", "The newest such decisions, by how they are predicted to compare with Flink's.", "verdict", map[string]float64{
		"better": float64(tally.Better), "equal": float64(tally.Equal), "worse": float64(tally.Worse), "unknown": float64(tally.Unknown),
	})
	speedUps := map[string]float64{}
	for verdict, speedUp := range map[string]float64{"better": tally.BetterSpeedUp, "worse": tally.WorseSpeedUp} {
		if speedUp > 0 {
			speedUps[verdict] = speedUp
		}
	}
	gaugeBy(out, mode+"_predicted_speed_up", "The geometric mean of their predicted speed-ups.", "verdict", speedUps)
}
