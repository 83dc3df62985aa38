package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/wait"

	"slotwise/internal/cli/client"
	"slotwise/internal/status"
)

const drainPollInterval = 500 * time.Millisecond

func drainCommand() *cobra.Command {
	var options quarantineOptions
	var waits, acceptsHA bool
	var timeout time.Duration
	r := remoteCommand("drain NODE", "Quarantine a node, and move its running jobs off it", cobra.ExactArgs(1),
		func(r *remote, arguments []string) error {
			options.reason = cmp.Or(options.reason, "drain")
			if !waits && r.Flags().Changed("timeout") {
				return errors.New("--timeout: needs --wait, without which the command returns before any job has moved")
			}
			if !waits && acceptsHA {
				return errors.New("--accept-ha: needs --wait")
			}
			if !waits {
				return options.put(r, arguments[0], true)
			}
			if !r.Flags().Changed("for") {
				options.length += timeout
			}
			body, err := options.body(true)
			if err := cmp.Or(Positive("--timeout", timeout), err); err != nil {
				return err
			}
			if err := r.call(http.MethodPut, quarantinePath(arguments[0]), body, nil); err != nil {
				return err
			}
			return (&drainWatch{remote: r, node: arguments[0], acceptsHA: acceptsHA}).await(timeout)
		})
	options.define(r)
	r.Flags().BoolVar(&waits, "wait", false, "show each job's progress, and exit with 0 only once no task and no JobManager runs on the node")
	r.Flags().BoolVar(&acceptsHA, "accept-ha", false, "let --wait succeed beside a JobManager that has high availability")
	r.Flags().DurationVar(&timeout, "timeout", 10*time.Minute, "how long --wait waits")
	return r.Command
}

// drainWatch follows a drain, and prints what is new.
type drainWatch struct {
	*remote
	node      string
	acceptsHA bool
	last      status.DrainStatus
}

func (w *drainWatch) await(timeout time.Duration) error {
	service, err := w.server.connect()
	if err != nil {
		return err
	}
	w.last = w.unknown("the service has not answered")
	err = wait.PollUntilContextTimeout(w.Context(), drainPollInterval, timeout, true, func(ctx context.Context) (bool, error) {
		return w.look(ctx, service)
	})
	if w.asJSON {
		err = errors.Join(err, printJSON(w.Command, w.last))
	}
	if wait.Interrupted(err) {
		left := strings.Join(linesOf(w.last), "\n  ")
		return failure{fmt.Errorf("node %q is not known to be empty, and the drain goes on:\n  %s", w.node, left)}
	}
	if err == nil && !w.asJSON {
		fmt.Fprintf(w.OutOrStdout(), "No task runs on node %q.\n", w.node)
	}
	return err
}

// look outlasts a service that is down, and says meanwhile that nothing is known.
func (w *drainWatch) look(ctx context.Context, service *client.Client) (isEmpty bool, _ error) {
	var current status.DrainStatus
	path := fmt.Sprintf("/nodes/%s/drain?acceptHighAvailability=%t", url.PathEscape(w.node), w.acceptsHA)
	err := service.Call(ctx, http.MethodGet, path, nil, &current)
	var refusal *client.Refusal
	switch {
	case ctx.Err() != nil:
		return false, ctx.Err()
	case errors.As(err, &refusal) && refusal.Status < http.StatusInternalServerError:
		return false, err
	case err != nil:
		current = w.unknown(err.Error())
	}
	w.show(current)
	if !current.Draining {
		return false, failure{fmt.Errorf("the drain of node %q has ended, so new work may go there", w.node)}
	}
	return current.State == status.NodeEmpty, nil
}

func (w *drainWatch) unknown(why string) status.DrainStatus {
	return status.DrainStatus{
		Node: w.node, State: status.NodeUnknown, Draining: true,
		Jobs: []status.DrainJob{}, JobManagers: []status.DrainJobManager{}, Unknown: []string{why},
	}
}

func (w *drainWatch) show(current status.DrainStatus) {
	out := w.OutOrStdout()
	if w.asJSON {
		out = w.ErrOrStderr()
	}
	shown := linesOf(w.last)
	for _, line := range linesOf(current) {
		if !slices.Contains(shown, line) {
			fmt.Fprintln(out, line)
		}
	}
	w.last = current
}

func linesOf(drain status.DrainStatus) (lines []string) {
	for _, job := range drain.Jobs {
		lines = append(lines, fmt.Sprintf("%s/%s (%.8s): %s: %s", job.Cluster, Plain(job.Name), Plain(job.ID), job.State, Plain(job.Reason)))
	}
	for _, one := range drain.JobManagers {
		lines = append(lines, fmt.Sprintf("the JobManager %s runs there: %s", Plain(one.Name), Plain(one.Remedy)))
	}
	for _, why := range drain.Unknown {
		lines = append(lines, "unknown: "+Plain(why))
	}
	return lines
}
