package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"slotwise/internal/cli/config"
	"slotwise/internal/status/snapshotfile"
	"slotwise/slots"
)

type planOutput struct {
	Order  []string           `json:"order"`
	Reason string             `json:"reason,omitempty"`
	Nodes  []slots.NodeResult `json:"nodes"`
}

func planCommand() *cobra.Command {
	var path, jobPath string
	var wanted int
	var asJSON bool
	options := slots.DefaultOptions()
	command := &cobra.Command{
		Use:   "plan --snapshot FILE (--slots N | --job FILE)",
		Short: "Print the ordering for a snapshot file, or the slots of a job's subtasks, with no server",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := within("--slots", wanted, 0, slots.MaxSlots); err != nil {
				return err
			}
			request, err := readSnapshot(command, path)
			if err != nil {
				return err
			}
			if command.Flags().Changed("job") {
				return planSubtasks(command, request, jobPath, asJSON)
			}
			request.Options = options
			request.Jobs = []slots.Job{{ID: "plan", Slots: wanted}}
			ordering, err := slots.Plan(request)
			if err != nil {
				return err
			}
			output := planOutput{Order: ordering.Jobs[0].Order, Reason: ordering.Declined, Nodes: ordering.Nodes}
			if asJSON {
				return printJSON(command, output)
			}
			return Failed("printing", output.print(command.OutOrStdout(), wanted))
		},
	}
	flags := command.Flags()
	flags.StringVar(&path, "snapshot", "", "a JSON or YAML `file` of nodes and TaskManagers")
	flags.IntVar(&wanted, "slots", 0, "how many slots to place")
	flags.StringVar(&jobPath, "job", "", "a JSON or YAML `file` with the CPU of a job's subtasks, to place those")
	flags.Var((*config.Word)(&options.Policy), "policy", "one of: "+strings.Join(slots.Policies(), ", "))
	definePlanOptions(flags, &options)
	flags.BoolVar(&asJSON, "json", false, "print JSON")
	cobra.CheckErr(command.MarkFlagRequired("snapshot"))
	command.MarkFlagsOneRequired("slots", "job")
	return command
}

func definePlanOptions(flags *pflag.FlagSet, options *slots.Options) {
	flags.Float64Var(&options.Delta, "delta", options.Delta, "δ, the weight of CPU against memory, from 0 to 1")
	flags.Float64Var((*float64)(&options.SlotCPU), "slot-cpu", float64(options.SlotCPU), "the `cores` that one slot is expected to use")
	flags.BoolVar(&options.Guard, "guard", false, "keep the policy from slowing a job, as the service does by default")
}

func readSnapshot(command *cobra.Command, path string) (slots.Request, error) {
	request, warnings, err := snapshotfile.Read(path)
	if err != nil {
		return request, fmt.Errorf("%s: %w", path, err)
	}
	warnOfFile(command, path, warnings...)
	return request, nil
}

func warnOfFile(command *cobra.Command, path string, warnings ...string) {
	for _, warning := range warnings {
		command.PrintErrf("slotwise: warning: %s: %s\n", path, warning)
	}
}

func (p planOutput) print(out io.Writer, wanted int) error {
	table := newTable(out)
	table.row("NODE", "STATE", "C", "M", "P", "Y", "SLOTS", "REASON")
	for _, node := range p.Nodes {
		table.row(node.Name, node.State, node.C, node.M, node.P, node.Y, node.Picked, node.Reason)
	}
	switch {
	case p.Reason != "":
		fmt.Fprintf(table, "\nFlink decides: %s.\n", p.Reason)
	case len(p.Order) < wanted:
		fmt.Fprintf(table, "\nOrder, of the %d slots that are free: %s\n", len(p.Order), Plain(strings.Join(p.Order, " ")))
	default:
		fmt.Fprintf(table, "\nOrder: %s\n", Plain(strings.Join(p.Order, " ")))
	}
	return table.Flush()
}
