package release_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"slotwise/test/lab"
)

var (
	subcommandInHelp = regexp.MustCompile(`(?m)^  ([a-z][a-z-]*) +[A-Z]`)
	flagInHelp       = regexp.MustCompile(`(?m)^ +(?:(-\w), )?--([a-z0-9-]+)( \S+)?  .*?( \(default .*\))?$`)
	flagInFacts      = regexp.MustCompile(` --([a-z0-9-]+)`)
	hookKeyInJava    = regexp.MustCompile(`"(slotwise\.[a-z.-]*[a-z])"`)
)

func TestCommandsAndFlagsAreKept(t *testing.T) {
	pin(t, "flags.txt", describeCommand(t, lab.ForTest(t), "slotwise"))
}

// describeCommand reads the help of a command and of those below it.
func describeCommand(t *testing.T, l *lab.Lab, command string) []string {
	help, err := l.Output(t.Context(), nil, l.Binary(), strings.Fields(command + " --help")[1:]...)
	require.NoError(t, err, help)
	facts := []string{command}
	for _, match := range flagInHelp.FindAllStringSubmatch(help, -1) {
		shorthand, name, valueType, defaultValue := match[1], match[2], match[3], match[4]
		if name == "data-dir" || name == "node" {
			defaultValue = "" // It depends on the machine.
		}
		facts = append(facts, command+" --"+name+valueType+defaultValue)
		if shorthand != "" {
			facts = append(facts, fmt.Sprintf("%s %s is --%s", command, shorthand, name))
		}
	}
	_, subcommands, _ := strings.Cut(help, "Available Commands:")
	for _, match := range subcommandInHelp.FindAllStringSubmatch(subcommands, -1) {
		if name := match[1]; name != "help" && name != "completion" {
			facts = append(facts, describeCommand(t, l, command+" "+name)...)
		}
	}
	return facts
}

func TestEachFlagIsStillAKeyOfTheConfigFile(t *testing.T) {
	l, keys := lab.ForTest(t), map[string]any{}
	for _, match := range flagInFacts.FindAllSubmatch(readFile(t, "testdata/flags.txt"), -1) {
		keys[string(match[1])] = nil
	}
	for _, notAKey := range []string{"config", "help", "version"} {
		delete(keys, notAKey)
	}
	path := filepath.Join(l.Dir, "config.yaml")
	require.NoError(t, os.WriteFile(path, encode(t, keys), 0o600))
	output, err := l.Output(t.Context(), nil, l.Binary(), "version", "--config", path)
	require.NoError(t, err, output)
}

// All flags get their variables by one rule, so a few stand for all.
// A bad value shows that a variable is read, and the bad address keeps the service from starting.
func TestFlagsAreStillReadFromTheEnvironment(t *testing.T) {
	l := lab.ForTest(t)
	for _, variable := range []string{"SLOTWISE_CONFIG", "SLOTWISE_POLL_INTERVAL", "SLOTWISE_MAX_CLUSTERS", "SLOTWISE_KUBERNETES"} {
		output, err := l.Output(t.Context(), []string{variable + "=bad-value"}, l.Binary(), "serve", "--listen", "nowhere")
		require.Error(t, err)
		require.Contains(t, output, "bad-value", "%s is not read", variable)
	}
}

func TestHelmValuesAreKept(t *testing.T) {
	var defaults any
	require.NoError(t, yaml.Unmarshal(readFile(t, "../../deploy/helm/slotwise/values.yaml"), &defaults))
	schema := decode[any](t, readFile(t, "../../deploy/helm/slotwise/values.schema.json"))
	pin(t, "helm-values.txt", append(shape("values", defaults), schemaTypes("schema", schema)...))
}

func TestTheHooksConfigKeysAreKept(t *testing.T) {
	var keys []string
	err := filepath.WalkDir("../../hook/src/main/java", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		for _, match := range hookKeyInJava.FindAllSubmatch(readFile(t, path), -1) {
			// The Java package slotwise.hook looks like a key.
			if key := string(match[1]); !strings.HasPrefix(key, "slotwise.hook") {
				keys = append(keys, key)
			}
		}
		return nil
	})
	require.NoError(t, err)
	pin(t, "hook-keys.txt", keys)
}
