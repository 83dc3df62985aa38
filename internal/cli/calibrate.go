package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"slotwise/internal/cli/calibrate"
	"slotwise/internal/store"
)

type calibrateOptions struct {
	node, databaseURL string
	server            serverOptions
	runs              int
	dryRun, asJSON    bool
}

func calibrateCommand() *cobra.Command {
	var o calibrateOptions
	command := &cobra.Command{
		Use:   "calibrate",
		Short: "Time Pi, WordCount and K-means on this node, and store the result",
		Args:  cobra.NoArgs,
		RunE:  func(command *cobra.Command, _ []string) error { return o.run(command) },
	}
	hostname, _ := os.Hostname() // Without one, --node is asked for.
	flags := command.Flags()
	flags.StringVar(&o.node, "node", hostname, "the `name` that the service knows this node by")
	o.server.define(flags)
	flags.StringVar(&o.databaseURL, "database-url", "", "store the result in the service's Postgres at this `URL`, not through --server")
	flags.IntVar(&o.runs, "runs", 10, "how often to run each workload")
	flags.BoolVar(&o.dryRun, "dry-run", false, "store nothing")
	flags.BoolVar(&o.asJSON, "json", false, "print JSON")
	return command
}

func (o calibrateOptions) run(command *cobra.Command) error {
	service, err := o.server.connect()
	if err != nil {
		return err
	}
	if o.node == "" {
		return errors.New("--node: is needed")
	}
	if err := errors.Join(Positive("--runs", o.runs), CheckDatabaseURL(o.databaseURL)); err != nil {
		return err
	}
	bar := progressbar.NewOptions(calibrate.Steps(o.runs),
		progressbar.OptionSetWriter(command.ErrOrStderr()), progressbar.OptionSetDescription("Calibrating"))
	result, err := calibrate.Measure(command.Context(), o.runs, func() { _ = bar.Add(1) }) // A bar that can't be drawn spoils nothing.
	command.PrintErrln()
	if err != nil {
		return Failed("calibrating", err)
	}
	// Print before storing, so that a failure there does not lose the figures.
	if err := o.print(command, result); err != nil || o.dryRun {
		return err
	}
	put := service.PutBenchmark
	if o.databaseURL != "" {
		put = o.putInDatabase
	}
	if err := put(command.Context(), o.node, result.Seconds); err != nil {
		return Failed("storing the result", err)
	}
	command.PrintErrf("Stored for node %q.\n", o.node)
	return nil
}

func (o calibrateOptions) print(command *cobra.Command, result calibrate.Result) error {
	if o.asJSON {
		return printJSON(command, struct {
			Node string `json:"node"`
			calibrate.Result
		}{o.node, result})
	}
	for _, timing := range append(result.Timings, calibrate.Timing{Workload: "Sum", Seconds: result.Seconds}) {
		command.Printf("%-10s %.3f s\n", timing.Workload, timing.Seconds)
	}
	return nil
}

func (o calibrateOptions) putInDatabase(ctx context.Context, node string, seconds float64) error {
	database, err := store.Open(ctx, o.databaseURL)
	if err != nil {
		return err
	}
	defer database.Close()
	var recordErr error
	entry := store.AuditEntry{
		AskedAt: time.Now(),
		Actor:   "calibrate --database-url",
		Action:  "PUT /api/v1/nodes/" + node + "/benchmark",
		Body:    fmt.Sprintf(`{"seconds":%g}`, seconds),
	}
	err = database.Audited(ctx, entry, func() (httpStatus int, wasAlreadySo bool) {
		recordErr = database.RecordBenchmark(ctx, node, seconds, entry.AskedAt)
		if recordErr != nil {
			return http.StatusServiceUnavailable, false
		}
		return http.StatusNoContent, false
	})
	return errors.Join(err, recordErr)
}
