// Package settings defines what operators change at run time.
package settings

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"slotwise/scoring"
	"slotwise/slots"
)

// Mode says what becomes of orderings.
type Mode string

// The modes.
const (
	Apply  Mode = "apply"
	Shadow Mode = "shadow"
	Off    Mode = "off"
)

// Settings are the values in force for the fleet, or for one cluster.
type Settings struct {
	Delta                float64       `json:"delta" minimum:"0" maximum:"1" doc:"δ, the weight of CPU against memory in a score"`
	Policy               string        `json:"policy" doc:"The rule that turns scores into an ordering"`
	Mode                 Mode          `json:"mode" enum:"apply,shadow,off" doc:"shadow plans and records, but Flink places. off does not plan."`
	SlotCPU              scoring.Cores `json:"slotCpu" exclusiveMinimum:"0" maximum:"1024" doc:"The cores that one new slot is expected to use"`
	GateThreshold        float64       `json:"gateThreshold" exclusiveMinimum:"0" maximum:"1" doc:"The share of its CPU or memory at which a node goes last"`
	MaxReadingAgeSeconds float64       `json:"maxReadingAgeSeconds" minimum:"1" maximum:"3600" doc:"A node whose reading is older is unknown"`
	OverrideMinResources bool          `json:"overrideMinResources" doc:"Apply orderings even where Flink is set to pack slots (MIN_RESOURCES)"`
}

// Defaults hold where nothing overrides them.
func Defaults() Settings {
	options := slots.DefaultOptions()
	return Settings{
		Delta:                options.Delta,
		Policy:               options.Policy,
		Mode:                 Apply,
		SlotCPU:              options.SlotCPU,
		GateThreshold:        options.GateThreshold,
		MaxReadingAgeSeconds: 180,
	}
}

// Options are the settings that a plan takes.
func (s Settings) Options() slots.Options {
	return slots.Options{Policy: s.Policy, Delta: s.Delta, SlotCPU: s.SlotCPU, GateThreshold: s.GateThreshold}
}

// MaxReadingAge is MaxReadingAgeSeconds as a duration.
func (s Settings) MaxReadingAge() time.Duration {
	return time.Duration(s.MaxReadingAgeSeconds * float64(time.Second))
}

// Overrides are some of the settings, by key. In a patch, null removes an override.
type Overrides map[string]json.RawMessage

// With returns the settings under the overrides. An error is a [*slots.FieldError].
func (s Settings) With(overrides Overrides) (Settings, error) {
	fields := s.fields()
	for _, key := range slices.Sorted(maps.Keys(overrides)) {
		field, known := fields[key]
		if !known {
			return Settings{}, unknownKey(key)
		}
		if isNull(overrides[key]) || json.Unmarshal(overrides[key], field.value) != nil {
			return Settings{}, &slots.FieldError{Field: key, Problem: "must be " + field.kind}
		}
	}
	return s, s.validate()
}

// Patched returns the overrides after a JSON merge patch, which With has yet to check.
func (o Overrides) Patched(patch Overrides) (Overrides, error) {
	patched := Overrides{}
	maps.Copy(patched, o)
	for key, value := range patch {
		if _, known := new(Settings).fields()[key]; !known {
			return nil, unknownKey(key)
		}
		patched[key] = value
		if isNull(value) {
			delete(patched, key)
		}
	}
	return patched, nil
}

type field struct {
	value any
	kind  string
}

// fields matches keys exactly, where encoding/json would take "Delta" as a second "delta".
func (s *Settings) fields() map[string]field {
	return map[string]field{
		"delta":                {&s.Delta, "a number"},
		"policy":               {&s.Policy, "a string"},
		"mode":                 {&s.Mode, "a string"},
		"slotCpu":              {&s.SlotCPU, "a number"},
		"gateThreshold":        {&s.GateThreshold, "a number"},
		"maxReadingAgeSeconds": {&s.MaxReadingAgeSeconds, "a number"},
		"overrideMinResources": {&s.OverrideMinResources, "true or false"},
	}
}

func (s Settings) validate() error {
	if s.Mode != Apply && s.Mode != Shadow && s.Mode != Off {
		return &slots.FieldError{Field: "mode", Problem: fmt.Sprintf("%q is not one of: apply, shadow, off", s.Mode)}
	}
	if s.MaxReadingAgeSeconds < 1 || s.MaxReadingAgeSeconds > 3600 {
		return &slots.FieldError{Field: "maxReadingAgeSeconds", Problem: "must be from 1 to 3600"}
	}
	return s.Options().Validate()
}

func unknownKey(key string) error {
	keys := slices.Sorted(maps.Keys(new(Settings).fields()))
	return &slots.FieldError{Field: key, Problem: "is not one of the settings: " + strings.Join(keys, ", ")}
}

func isNull(value json.RawMessage) bool { return string(value) == "null" }
