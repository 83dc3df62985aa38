// Package settings defines what operators change at run time.
package settings

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"

	"slotwise/scoring"
	"slotwise/slots"
)

// Settings are the values in force for the fleet, or for one cluster.
type Settings struct {
	Delta                float64       `json:"delta" minimum:"0" maximum:"1" doc:"δ, the weight of CPU against memory in a score"`
	Policy               string        `json:"policy" doc:"The rule that turns scores into an ordering"`
	Guard                bool          `json:"guard" doc:"Keep the policy from slowing a job. If false, it runs as its paper has it."`
	Mode                 Mode          `json:"mode" enum:"apply,shadow,off" doc:"shadow plans and records, but Flink places. off does not plan."`
	SlotCPU              scoring.Cores `json:"slotCpu" exclusiveMinimum:"0" maximum:"1024" doc:"The cores that one new slot is expected to use, unless learned"`
	LearnSlotCPU         bool          `json:"learnSlotCpu" doc:"Use what a slot of a job of the same name has used before"`
	PlaceSubtasks        bool          `json:"placeSubtasks" doc:"Choose which subtask runs in which of a job's slots"`
	GateThreshold        float64       `json:"gateThreshold" exclusiveMinimum:"0" maximum:"1" doc:"The share of its CPU or memory at which a node is gated. Under the guard, CPU gates only to withhold."`
	MaxReadingAgeSeconds float64       `json:"maxReadingAgeSeconds" minimum:"1" maximum:"3600" doc:"A node whose reading is older is unknown"`
	OverrideMinResources bool          `json:"overrideMinResources" doc:"Apply orderings even where Flink is set to pack slots (MIN_RESOURCES)"`
	Jobs                 ByJobName     `json:"jobs,omitempty" doc:"Settings for the jobs of one name, which win over the others"`
	LoanSettings
	MoveSettings
	BatchSettings
}

// Defaults hold where nothing overrides them.
func Defaults() Settings {
	options := slots.DefaultOptions()
	return Settings{
		Delta:                options.Delta,
		Policy:               options.Policy,
		Guard:                true,
		Mode:                 Apply,
		SlotCPU:              options.SlotCPU,
		LearnSlotCPU:         true,
		PlaceSubtasks:        true,
		GateThreshold:        options.GateThreshold,
		MaxReadingAgeSeconds: 180,
		LoanSettings:         defaultLoanSettings(),
		MoveSettings:         DefaultMoveSettings(),
		BatchSettings:        defaultBatchSettings(),
	}
}

// Options are the settings that a plan takes.
func (s Settings) Options() slots.Options {
	return slots.Options{Policy: s.Policy, Delta: s.Delta, SlotCPU: s.SlotCPU, GateThreshold: s.GateThreshold, Guard: s.Guard}
}

// MaxReadingAge is MaxReadingAgeSeconds as a duration.
func (s Settings) MaxReadingAge() time.Duration { return duration(s.MaxReadingAgeSeconds) }

func duration(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }

// Overrides are some of the settings, by key. In a patch, null removes an override.
type Overrides map[string]json.RawMessage

// With returns the settings under the overrides. An error is a [*slots.FieldError].
func (s Settings) With(overrides Overrides) (Settings, error) {
	if len(overrides) == 0 {
		return s, nil
	}
	if err := decode(overrides, &s, settingsFields, ""); err != nil {
		return Settings{}, err
	}
	jobs, err := s.Jobs.with(overrides[jobsKey])
	if err != nil {
		return Settings{}, err
	}
	s.Jobs = jobs
	return s, nil
}

// ForCluster is [Settings.With] for a cluster's overrides of the fleet's settings. None of them overrules the fleet's off.
func (s Settings) ForCluster(overrides Overrides) (Settings, error) {
	ofCluster, err := s.With(overrides)
	if s.Mode == Off {
		ofCluster.Mode = Off
	}
	return ofCluster, err
}

// Patched returns the overrides after a JSON merge patch, which With has yet to check.
func (o Overrides) Patched(patch Overrides) (Overrides, error) {
	if err := cmp.Or(checkKeys(patch, settingsFields, ""), checkJobsPatch(patch[jobsKey])); err != nil {
		return nil, err
	}
	before, badBefore := json.Marshal(o)
	change, badChange := json.Marshal(patch)
	after, badMerge := jsonpatch.MergePatch(before, change)
	var patched Overrides
	err := cmp.Or(badBefore, badChange, badMerge, json.Unmarshal(after, &patched))
	if err == nil && patched[jobsKey] != nil {
		patched[jobsKey], err = withoutEmptyJobs(patched[jobsKey])
	}
	return patched, err
}

// Keys lists the keys of all settings.
func Keys() []string { return slices.Sorted(maps.Keys(settingsFields)) }

// Since describes each key that differs from earlier overrides.
func (o Overrides) Since(earlier Overrides) (changes []string) {
	for _, key := range Keys() {
		before := cmp.Or(string(earlier[key]), "unset")
		after := cmp.Or(string(o[key]), "unset")
		if before != after {
			changes = append(changes, fmt.Sprintf("%s: %s → %s", key, before, after))
		}
	}
	return changes
}
