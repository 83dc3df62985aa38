// Package config fills the flags that were not given, from the environment and then from a file.
package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"slotwise/internal/settings/yamlfile"
)

// FileFlag is the flag that names the file.
const FileFlag = "config"

// Word is the value of a flag that takes one of some words, in either case.
type Word string

func (w *Word) String() string { return string(*w) }

// Type is that of any other text.
func (w *Word) Type() string { return "string" }

// Set leaves it to the command to check the word.
func (w *Word) Set(text string) error {
	*w = Word(strings.ToLower(text))
	return nil
}

// Fill sets --data-dir from SLOTWISE_DATA_DIR, or else from the file's key data-dir, and so on.
// The file may also have the keys of other commands, but no others.
func Fill(flags *pflag.FlagSet, getenv func(string) string, allKeys []string) error {
	var unset []*pflag.Flag
	flags.VisitAll(func(flag *pflag.Flag) {
		if !flag.Changed && flag.Name != "help" {
			unset = append(unset, flag)
		}
	})
	for _, flag := range unset {
		variable := "SLOTWISE_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		if err := set(flags, flag, environmentValues(flag, getenv(variable))); err != nil {
			return fmt.Errorf("%s: %w", variable, err)
		}
	}
	path := flags.Lookup(FileFlag).Value.String()
	if path == "" {
		return nil
	}
	if err := fillFromFile(flags, path, allKeys); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func fillFromFile(flags *pflag.FlagSet, path string, allKeys []string) error {
	var file map[string]yaml.Node
	if err := yamlfile.Read(path, &file); err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(file)) {
		node := file[key]
		if !slices.Contains(allKeys, key) {
			return fmt.Errorf("line %d: %q is not one of the keys: %s", node.Line, key, strings.Join(allKeys, ", "))
		}
		flag := flags.Lookup(key)
		if flag == nil || flag.Changed {
			continue
		}
		values, err := fileValues(flag, &node)
		if err == nil {
			err = set(flags, flag, values)
		}
		if err != nil {
			return fmt.Errorf("line %d: %s: %w", node.Line, key, err)
		}
	}
	return nil
}

func environmentValues(flag *pflag.Flag, text string) []string {
	if !isRepeatable(flag) {
		return []string{text}
	}
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

// fileValues takes a repeatable flag as one NAME=VALUE, a list of them, or a map.
func fileValues(flag *pflag.Flag, node *yaml.Node) ([]string, error) {
	var values []string
	switch {
	case isRepeatable(flag) && node.ShortTag() == "!!seq":
		err := node.Decode(&values)
		return values, err
	case isRepeatable(flag) && node.ShortTag() == "!!map":
		var pairs map[string]string
		err := node.Decode(&pairs)
		for _, name := range slices.Sorted(maps.Keys(pairs)) {
			values = append(values, name+"="+pairs[name])
		}
		return values, err
	case flag.Value.Type() == "bool" && node.ShortTag() != "!!null":
		var on bool // YAML also spells these yes and no.
		if node.Decode(&on) == nil {
			return []string{fmt.Sprint(on)}, nil
		}
	}
	var value string
	err := node.Decode(&value)
	return []string{value}, err
}

func set(flags *pflag.FlagSet, flag *pflag.Flag, values []string) error {
	for _, value := range values {
		value = strings.TrimSpace(value)
		if value != "" {
			if err := flags.Set(flag.Name, value); err != nil {
				return err
			}
		}
	}
	return nil
}

func isRepeatable(flag *pflag.Flag) bool {
	_, repeatable := flag.Value.(pflag.SliceValue)
	return repeatable
}
