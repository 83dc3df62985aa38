package settings

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"

	"slotwise/internal/settings/yamlfile"
)

// Read returns the defaults under the values of a YAML file.
func Read(path string) (Settings, error) {
	var file map[string]yaml.Node
	if err := yamlfile.Read(path, &file); err != nil {
		return Settings{}, err
	}
	overrides, err := overridesFrom(file)
	if err != nil {
		return Settings{}, err
	}
	// As a patch, the values get the checks that they would get from the API.
	overrides, err = Overrides{}.Patched(overrides)
	if err != nil {
		return Settings{}, err
	}
	return Defaults().With(overrides)
}

func overridesFrom(file map[string]yaml.Node) (Overrides, error) {
	overrides := Overrides{}
	for key, node := range file {
		value, err := valueFrom(key, &node)
		if err == nil {
			overrides[key], err = json.Marshal(value)
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %s: %w", node.Line, key, err)
		}
	}
	return overrides, nil
}

// valueFrom reads a value as the kind that its key takes, as YAML spells words and truths in several ways.
func valueFrom(key string, node *yaml.Node) (value any, err error) {
	if node.ShortTag() == "!!null" {
		return nil, errors.New("has no value")
	}
	var isTrue bool
	isTruth := node.Decode(&isTrue) == nil
	switch kind := settingsFields[key].kind; {
	case key == jobsKey:
		return jobsFrom(node)
	case kind == aTruth && isTruth:
		return isTrue, nil
	case kind == aString && isTruth && !isTrue:
		return "off", nil // Helm reads that word as false.
	case kind == aString && node.Kind == yaml.ScalarNode:
		return strings.ToLower(strings.TrimSpace(node.Value)), nil
	case node.Kind == yaml.ScalarNode && json.Unmarshal([]byte(node.Value), new(float64)) == nil:
		return json.Number(strings.TrimSpace(node.Value)), nil // helm --set quotes a fraction.
	}
	err = node.Decode(&value)
	return value, err
}

func jobsFrom(node *yaml.Node) (map[string]Overrides, error) {
	var byName map[string]map[string]yaml.Node
	if node.Decode(&byName) != nil {
		return nil, errors.New("must be " + jobsKind)
	}
	jobs := map[string]Overrides{}
	for name, values := range byName {
		overrides, err := overridesFrom(values)
		if err != nil {
			return nil, err
		}
		jobs[name] = overrides
	}
	return jobs, nil
}
