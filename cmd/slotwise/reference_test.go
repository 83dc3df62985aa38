package main

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "write docs/flags.md anew")

const referenceIntro = "# Flags\n\n" +
	"Generated from the code by `go test ./cmd/slotwise -run Reference -update`.\n\n" +
	"Each flag is also an environment variable (`--data-dir` is `SLOTWISE_DATA_DIR`), and a key of the YAML file that `--config`\n" +
	"names. See [Configuration](configuration.md).\n\n## All clients of the API\n"

func TestTheFlagReferenceIsCurrent(t *testing.T) {
	var page strings.Builder
	page.WriteString(referenceIntro)
	root := rootCommand(nil)
	nodes, _, err := root.Find([]string{"nodes"})
	require.NoError(t, err)
	shared := nodes.Flags() // It has only the flags that all clients share.
	describeFlags(&page, shared, new(pflag.FlagSet))
	describeCommands(&page, root, shared)
	const path = "../../docs/flags.md"
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(page.String()), 0o644))
	}
	written, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, page.String(), string(written), "run this test with -update")
}

func describeCommands(page *strings.Builder, parent *cobra.Command, shared *pflag.FlagSet) {
	for _, command := range parent.Commands() {
		if command.HasSubCommands() {
			describeCommands(page, command, shared)
			continue
		}
		fmt.Fprintf(page, "\n## `%s %s`\n\n%s.\n", parent.CommandPath(), command.Use, command.Short)
		if command.Flags().Lookup("server") != nil {
			describeFlags(page, command.Flags(), shared)
		} else {
			describeFlags(page, command.Flags(), new(pflag.FlagSet))
		}
	}
}

func describeFlags(page *strings.Builder, flags, except *pflag.FlagSet) {
	header := "\n| Flag | Default | Meaning |\n|---|---|---|\n"
	flags.VisitAll(func(f *pflag.Flag) {
		if except.Lookup(f.Name) != nil {
			return
		}
		byDefault := "`" + f.DefValue + "`"
		switch {
		case f.DefValue == "" || f.DefValue == "[]":
			byDefault = ""
		case f.Name == "data-dir":
			byDefault = "`~/.local/share/slotwise`; for root `/var/lib/slotwise`"
		case f.Name == "node":
			byDefault = "the host name"
		}
		_, usage := pflag.UnquoteUsage(f)
		fmt.Fprintf(page, "%s| `--%s` | %s | %s |\n", header, f.Name, byDefault, usage)
		header = ""
	})
}
