package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/resource"

	"slotwise/internal/cli/chart"
	"slotwise/internal/cli/config"
	"slotwise/internal/fleet/quantity"
	"slotwise/internal/simulate"
	"slotwise/slots"
)

const modelNote = "This is a model, not a measurement: each job is CPU-bound and runs at the pace of its slowest slot."

type simulateOptions struct {
	input                 simulationInput
	moves                 moveSimulation
	stream                simulate.Stream
	plan                  slots.Options
	slotMemory, chartPath string
	readingDelay          time.Duration
	seed                  uint64
	asJSON                bool
}

type simulateOutput struct {
	Note string `json:"note"`
	Jobs int    `json:"jobs"`
	simulate.Comparison
}

func simulateCommand() *cobra.Command {
	o := simulateOptions{plan: slots.DefaultOptions()}
	command := &cobra.Command{
		Use:   "simulate (--snapshot FILE --trace FILE | --history CLUSTER)",
		Short: "Compare the policies and sweep δ, on a model of a cluster",
		Args:  cobra.NoArgs,
		RunE:  func(command *cobra.Command, _ []string) error { return o.run(command) },
	}
	flags := command.Flags()
	o.input.define(flags)
	o.moves.define(flags)
	flags.IntVar(&o.stream.Jobs, "jobs", 500, "how many jobs the stream has")
	flags.IntVar(&o.stream.Parallelism, "parallelism", 0, "the slots of each job; drawn at random if 0")
	flags.Float64Var(&o.stream.Seconds, "job-seconds", 120, "how long a job takes on average, at full speed")
	flags.Float64Var(&o.stream.Load, "load", 0.3, "the `share` of the free capacity that the stream asks for")
	flags.Uint64Var(&o.seed, "seed", 1, "the seed of the stream and of the baselines")
	definePlanOptions(flags, &o.plan)
	flags.Var((*config.Word)(&o.plan.Policy), "policy", "the `policy` that first places the jobs of --moves")
	flags.StringVar(&o.slotMemory, "slot-memory", "256Mi", "the `memory` that one slot needs")
	flags.DurationVar(&o.readingDelay, "reading-delay", 15*time.Second, "how long after its 15 s window a reading arrives")
	flags.StringVar(&o.chartPath, "chart", "", "write a chart to this SVG `file`")
	flags.BoolVar(&o.asJSON, "json", false, "print JSON")
	return command
}

func (o simulateOptions) validate() error {
	return cmp.Or(
		o.plan.Validate(),
		within("--jobs", o.stream.Jobs, 1, 1_000_000),
		within("--parallelism", o.stream.Parallelism, 0, slots.MaxSlots),
		within("--job-seconds", o.stream.Seconds, 1, 86_400),
		within("--load", o.stream.Load, 0.001, 1),
		within("--reading-delay", o.readingDelay, 0, time.Hour),
	)
}

func (o simulateOptions) run(command *cobra.Command) error {
	memory, err := resource.ParseQuantity(o.slotMemory)
	if err != nil || memory.Sign() < 0 {
		return fmt.Errorf("--slot-memory: %q is not a Kubernetes quantity, such as 256Mi", o.slotMemory)
	}
	if err := o.validate(); err != nil {
		return err
	}
	model := simulate.Model{
		Cluster: slots.Request{Options: o.plan}, SlotMemory: quantity.Bytes(memory), ReadingDelay: o.readingDelay.Seconds(), Seed: o.seed,
	}
	if err := o.input.fill(command, &model); err != nil {
		return err
	}
	if simulate.FreeSlots(model.Cluster) == 0 {
		return errors.New("no TaskManager on a listed node has a free slot")
	}
	if model.Jobs == nil {
		model.Jobs = o.stream.Draw(model)
	}
	if o.moves.isOn && o.chartPath != "" {
		return errors.New("--chart: there is none for --moves")
	}
	if o.moves.isOn {
		return o.moves.run(command, model, o.stream.Load, o.asJSON)
	}
	comparison, err := simulate.Compare(command.Context(), model)
	if err != nil {
		return cmp.Or(Failed("simulating", command.Context().Err()), err)
	}
	output := simulateOutput{Note: modelNote, Jobs: len(model.Jobs), Comparison: comparison}
	if o.asJSON {
		err = printJSON(command, output)
	} else {
		err = Failed("printing", output.print(command.OutOrStdout()))
	}
	if err != nil || o.chartPath == "" {
		return err
	}
	return Failed("--chart", output.chart().Save(o.chartPath))
}

func (s simulateOutput) print(out io.Writer) error {
	table := newTable(out)
	fmt.Fprintf(table, "%s\nSeconds from arrival to end, over %d jobs:\n\n", s.Note, s.Jobs)
	fmt.Fprintf(table, "PLACEMENT\tMEAN\tP95\tSPEED-UP OVER %s\n", simulate.Even)
	even := s.Policies[1]
	for _, r := range s.Policies {
		fmt.Fprintf(table, "%s\t%.1f\t%.1f\t%.2f\n", r.Name, r.MeanSeconds, r.P95Seconds, even.MeanSeconds/r.MeanSeconds)
	}
	fmt.Fprintf(table, "\n%s AT δ\tMEAN\tP95\n", slots.FSACE)
	for _, r := range s.Sweep {
		fmt.Fprintf(table, "%.1f\t%.1f\t%.1f\n", r.Delta, r.MeanSeconds, r.P95Seconds)
	}
	fmt.Fprintf(table, "\nOn this load, %s.\nRecommended δ for %s: %g\n", s.Advice, slots.FSACE, s.RecommendedDelta)
	return table.Flush()
}

func (s simulateOutput) chart() chart.Chart {
	policies, sweep := chart.Group{Title: "Placement"}, chart.Group{Title: slots.FSACE + " by δ"}
	for _, r := range s.Policies {
		isBaseline := r.Name == simulate.Packed || r.Name == simulate.Even
		policies.Bars = append(policies.Bars, chart.Bar{Label: r.Name, Value: r.MeanSeconds, Baseline: isBaseline})
	}
	for _, r := range s.Sweep {
		sweep.Bars = append(sweep.Bars, chart.Bar{Label: fmt.Sprintf("%.1f", r.Delta), Value: r.MeanSeconds})
	}
	title := fmt.Sprintf("A model, not a measurement: mean seconds of %d jobs", s.Jobs)
	return chart.Chart{Title: title, Groups: []chart.Group{policies, sweep}}
}
