// Package cli is the command line apart from serve: the clients of the API, and the commands that work offline.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"slotwise/internal/cli/client"
	"slotwise/internal/cli/config"
)

// failure is an error that is not the fault of the input.
type failure struct{ error }

// Execute runs the command that the arguments name, and returns the exit code.
func Execute(ctx context.Context, root *cobra.Command, arguments []string, stdout, stderr io.Writer) int {
	root.SetArgs(arguments)
	root.SetOut(stdout)
	root.SetErr(stderr)
	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	root.PrintErrln("slotwise:", err)
	return exitCode(err)
}

func exitCode(err error) int {
	var refusal *client.Refusal
	if errors.As(err, new(failure)) {
		return 1
	}
	if !errors.As(err, &refusal) {
		return 2
	}
	switch refusal.Status {
	case http.StatusBadRequest, http.StatusUnprocessableEntity:
		return 2
	case http.StatusNotFound:
		return 3
	case http.StatusConflict, http.StatusPreconditionFailed:
		return 4
	case http.StatusUnauthorized, http.StatusForbidden:
		return 5
	}
	return 1
}

// NewRoot returns the slotwise command, with the commands of this package and the others given.
func NewRoot(version string, getenv func(string) string, others ...*cobra.Command) *cobra.Command {
	root := &cobra.Command{
		Use:   "slotwise",
		Short: "Make Apache Flink put work where the free capacity is",
		Long: "Slotwise makes Apache Flink put work where the free capacity is.\n\n" +
			"Each flag is also an environment variable (--data-dir is SLOTWISE_DATA_DIR) and a key of the --config file.",
		Version:       version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.PersistentFlags().String(config.FileFlag, "", "a YAML `file` whose keys are flags")
	root.AddCommand(others...)
	root.AddCommand(planCommand(), simulateCommand(), calibrateCommand(), &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		Run: func(command *cobra.Command, _ []string) { command.Println("slotwise", version) },
	})
	root.AddCommand(doctorCommand(), nodesCommand(), clustersCommand(), decisionsCommand(), explainCommand())
	root.AddCommand(settingsCommand(), movesCommand(), loansCommand(), holdsCommand(), releaseCommand(), auditCommand(),
		quarantineCommand(), drainCommand(),
		approvalCommand("approve", "Approve a proposed move, which restarts its job once", http.MethodPost),
		approvalCommand("cancel", "Cancel a move that has not restarted its job", http.MethodDelete))
	keys := configKeys(root)
	root.PersistentPreRunE = func(command *cobra.Command, _ []string) error { return config.Fill(command.Flags(), getenv, keys) }
	return root
}

func configKeys(parent *cobra.Command) []string {
	var keys []string
	for _, command := range parent.Commands() {
		command.Flags().VisitAll(func(flag *pflag.Flag) { keys = append(keys, flag.Name) })
		keys = append(keys, configKeys(command)...)
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// Failed marks an error as not the fault of the input, so that the process exits with 1. It keeps nil.
func Failed(what string, err error) error {
	if err == nil {
		return nil
	}
	return failure{fmt.Errorf("%s: %w", what, err)}
}
