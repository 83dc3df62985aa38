package cli

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"slotwise/internal/settings"
	"slotwise/internal/simulate"
)

// moveSimulation is simulate --moves.
type moveSimulation struct {
	isOn                  bool
	rules                 settings.MoveSettings
	hold, cooldown, pause time.Duration
}

func (m *moveSimulation) define(flags *pflag.FlagSet) {
	m.rules = settings.DefaultMoveSettings()
	flags.BoolVar(&m.isOn, "moves", false, "run streaming jobs through the whole trace, without and with automatic moves")
	flags.DurationVar(&m.hold, "move-hold", m.rules.MoveHold(), "how long a node must stay hot")
	flags.DurationVar(&m.cooldown, "move-cooldown", m.rules.MoveCooldown(), "how long a job is left alone after a move")
	flags.DurationVar(&m.pause, "move-pause", 30*time.Second, "how long a move stops its job")
	flags.IntVar(&m.rules.MovesPerHour, "moves-per-hour", m.rules.MovesPerHour, "the budget of all jobs together")
}

func (m moveSimulation) run(command *cobra.Command, model simulate.Model, load float64, asJSON bool) error {
	err := cmp.Or(
		within("--move-hold", m.hold, time.Second, 24*time.Hour),
		within("--move-cooldown", m.cooldown, time.Second, settings.LongestCooldown),
		within("--move-pause", m.pause, 0, time.Hour),
		within("--moves-per-hour", m.rules.MovesPerHour, 0, 1000),
	)
	if err != nil {
		return err
	}
	m.rules.MoveHoldSeconds, m.rules.MoveCooldownSeconds = m.hold.Seconds(), m.cooldown.Seconds()
	outcome, err := simulate.CompareMoves(command.Context(), model, load, m.rules, m.pause)
	if err != nil {
		return cmp.Or(Failed("simulating", command.Context().Err()), err)
	}
	if asJSON {
		return printJSON(command, struct {
			Note string `json:"note"`
			simulate.MoveOutcome
		}{modelNote, outcome})
	}
	return Failed("printing", printMoves(command.OutOrStdout(), outcome))
}

func printMoves(out io.Writer, o simulate.MoveOutcome) error {
	full := float64(o.Jobs) * o.Hours * 3600
	_, err := fmt.Fprintf(out, "%s\n%d streaming jobs over %.1f hours:\n\n"+
		"Pace if they stay:   %.1f%% of full speed\nPace with moves:     %.1f%%\n"+
		"Moves:               %d, of which %d were undone within the cooldown\n"+
		"Work gained:         %.0f job-seconds\nWork lost to pauses: %.0f job-seconds\n",
		modelNote, o.Jobs, o.Hours, 100*o.WorkIfStaying/full, 100*o.WorkIfMoving/full, len(o.Moves), o.Undone, o.GainSeconds, o.CostSeconds)
	return err
}
