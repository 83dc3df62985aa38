package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"slotwise/internal/cli"
	"slotwise/internal/control/loans"
	"slotwise/internal/fleet"
	"slotwise/internal/source/kube"
	"slotwise/internal/status/report"
)

func giveBackCommand() *cobra.Command {
	var kubeconfig string
	command := &cobra.Command{
		Use:   "give-back",
		Short: "Return every pod with lent CPU to its own size, with no service",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			cluster, err := kube.Connect(kubeconfig)
			if err != nil {
				return fmt.Errorf("--kubeconfig: %w", err)
			}
			out, count := command.OutOrStdout(), 0
			err = loans.GiveBack(command.Context(), cluster.Core(), func(pod fleet.PodName, sizing *fleet.Sizing) {
				fmt.Fprintf(out, "%s/%s goes from %g to %g cores.\n", pod.Namespace, pod.Name, sizing.Asked.Limit, sizing.Own.Limit)
				count++
			})
			if err == nil {
				fmt.Fprintf(out, "Returned the loans of %s.\n", report.Counted(count, "pod"))
			}
			return cli.Failed("giving back", err)
		},
	}
	command.Flags().StringVar(&kubeconfig, "kubeconfig", "", "the kubeconfig `file`; without it client-go's usual rules apply")
	return command
}
