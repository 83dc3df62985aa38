package cli

import (
	"net/http"
	"net/url"
	"time"

	"github.com/spf13/cobra"

	"slotwise/internal/record"
)

func quarantinePath(node string) string { return "/nodes/" + url.PathEscape(node) + "/quarantine" }

type quarantineOptions struct {
	reason string
	length time.Duration
}

func (o *quarantineOptions) define(r *remote) {
	r.Flags().StringVar(&o.reason, "reason", "", "the `text` that other operators will see")
	r.Flags().DurationVar(&o.length, "for", time.Hour, "how long it holds")
	r.ValidArgsFunction = r.completions("nodes", "name")
}

func (o *quarantineOptions) body(drain bool) (map[string]any, error) {
	body := map[string]any{"reason": o.reason, "seconds": o.length.Seconds(), "drain": drain}
	return body, within("--for", o.length, time.Second, 366*24*time.Hour)
}

func (o *quarantineOptions) put(r *remote, node string, drain bool) error {
	body, err := o.body(drain)
	if err != nil {
		return err
	}
	return show(r, http.MethodPut, quarantinePath(node), body, func(t *table, q record.Quarantine) {
		t.row("NODE", "DRAIN", "UNTIL", "REASON")
		t.row(q.Node, q.Drain, q.ExpiresAt.Format(time.RFC3339), q.Reason)
	})
}

func quarantineCommand() *cobra.Command {
	var options quarantineOptions
	r := remoteCommand("quarantine NODE --reason TEXT", "Keep new work of all clusters off a node", cobra.ExactArgs(1),
		func(r *remote, arguments []string) error { return options.put(r, arguments[0], false) })
	options.define(r)
	cobra.CheckErr(r.MarkFlagRequired("reason"))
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
