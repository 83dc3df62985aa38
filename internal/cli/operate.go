package cli

import (
	"net/http"
	"net/url"
	"time"

	"github.com/spf13/cobra"

	"slotwise/internal/record"
)

func quarantinePath(node string) string { return "/nodes/" + url.PathEscape(node) + "/quarantine" }

func quarantineCommand(use, short string, drain bool) *cobra.Command {
	var reason string
	var length time.Duration
	r := remoteCommand(use+" NODE --reason TEXT", short, cobra.ExactArgs(1), func(r *remote, arguments []string) error {
		if err := within("--for", length, time.Second, 366*24*time.Hour); err != nil {
			return err
		}
		body := map[string]any{"reason": reason, "seconds": length.Seconds(), "drain": drain}
		return show(r, http.MethodPut, quarantinePath(arguments[0]), body, func(t *table, q record.Quarantine) {
			t.row("NODE", "DRAIN", "UNTIL", "REASON")
			t.row(q.Node, q.Drain, q.ExpiresAt.Format(time.RFC3339), q.Reason)
		})
	})
	r.Flags().StringVar(&reason, "reason", "", "the `text` that other operators will see")
	r.Flags().DurationVar(&length, "for", time.Hour, "how long it holds")
	cobra.CheckErr(r.MarkFlagRequired("reason"))
	r.ValidArgsFunction = r.completions("nodes", "name")
	return r.Command
}

func releaseCommand() *cobra.Command {
	r := remoteCommand("release NODE", "End a node's quarantine or drain", cobra.ExactArgs(1), func(r *remote, arguments []string) error {
		if err := r.call(http.MethodDelete, quarantinePath(arguments[0]), nil, nil); err != nil {
			return err
		}
		if r.asJSON {
			return printJSON(r.Command, map[string]string{"node": arguments[0]})
		}
		r.Printf("Node %q is not in quarantine now.\n", arguments[0])
		return nil
	})
	r.ValidArgsFunction = r.completions("quarantines", "node")
	return r.Command
}

func approvalCommand(use, short, method string) *cobra.Command {
	r := remoteCommand(use+" MOVE", short, cobra.ExactArgs(1), func(r *remote, arguments []string) error {
		return show(r, method, "/moves/"+url.PathEscape(arguments[0])+"/approval", nil, func(t *table, move record.Move) { t.moves(move) })
	})
	r.ValidArgsFunction = r.completions("moves", "id")
	return r.Command
}
