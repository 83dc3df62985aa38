// Slotwise makes Apache Flink put work where the free capacity is.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"slotwise/internal/cli/client"
	"slotwise/internal/cli/config"
)

// failure is an error that is not the fault of the input.
type failure struct{ error }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	os.Exit(run(ctx, os.Args[1:], os.Getenv, os.Stdout, os.Stderr))
}

func run(ctx context.Context, arguments []string, getenv func(string) string, stdout, stderr io.Writer) int {
	root := rootCommand(getenv)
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
	return cmp.Or(map[int]int{
		http.StatusBadRequest: 2, http.StatusUnprocessableEntity: 2, http.StatusNotFound: 3,
		http.StatusConflict: 4, http.StatusPreconditionFailed: 4, http.StatusUnauthorized: 5, http.StatusForbidden: 5,
	}[refusal.Status], 1)
}

func rootCommand(getenv func(string) string) *cobra.Command {
	root := &cobra.Command{
		Use:   "slotwise",
		Short: "Make Apache Flink put work where the free capacity is",
		Long: "Slotwise makes Apache Flink put work where the free capacity is.\n\n" +
			"Each flag is also an environment variable (--data-dir is SLOTWISE_DATA_DIR) and a key of the --config file.",
		Version:       version(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.PersistentFlags().String(config.FileFlag, "", "a YAML `file` whose keys are flags")
	root.AddCommand(serveCommand(), planCommand(), simulateCommand(), calibrateCommand(), &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		Run: func(command *cobra.Command, _ []string) { command.Println("slotwise", version()) },
	})
	root.AddCommand(doctorCommand(), nodesCommand(), clustersCommand(), decisionsCommand(), explainCommand(), settingsCommand(), movesCommand(), releaseCommand(), auditCommand(),
		quarantineCommand("quarantine", "Keep new work of all clusters off a node", false),
		quarantineCommand("drain", "Quarantine a node, and move its running jobs off it", true),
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

// version is the tag or the commit, as the Go toolchain stamps it.
func version() string {
	info, _ := debug.ReadBuildInfo()
	return cmp.Or(info.Main.Version, "(devel)")
}

func failed(what string, err error) error {
	if err == nil {
		return nil
	}
	return failure{fmt.Errorf("%s: %w", what, err)}
}
