// Slotwise makes Apache Flink put work where the free capacity is.
package main

import (
	"cmp"
	"context"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"
	_ "golang.org/x/crypto/x509roots/fallback" // The image has no file of authorities.

	"slotwise/internal/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	os.Exit(cli.Execute(ctx, rootCommand(os.Getenv), os.Args[1:], os.Stdout, os.Stderr))
}

func rootCommand(getenv func(string) string) *cobra.Command {
	return cli.NewRoot(version(), getenv, serveCommand(), reportCommand(), giveBackCommand())
}

// version is the tag or the commit, as the Go toolchain stamps it.
func version() string {
	info, _ := debug.ReadBuildInfo()
	return cmp.Or(info.Main.Version, "(devel)")
}
