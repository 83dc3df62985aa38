package settings

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// Description is one setting with its value, for people.
type Description struct {
	Key, Doc, Value string
	// Kind is "number", "boolean" or "string".
	Kind string
	// Choices are empty for a number.
	Choices []string
}

// Describe lists all but the settings for job names, with the mode first.
func (s Settings) Describe() (all []Description) {
	for _, field := range reflect.VisibleFields(reflect.TypeFor[Settings]()) {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if key == "" || key == jobsKey {
			continue
		}
		value := reflect.ValueOf(s).FieldByIndex(field.Index)
		one := Description{Key: key, Doc: field.Tag.Get("doc"), Value: fmt.Sprint(value.Interface()), Kind: "number"}
		switch {
		case value.Kind() == reflect.String:
			one.Kind, one.Choices = "string", settingsFields[key].choices
		case value.Kind() == reflect.Bool:
			one.Kind, one.Choices = "boolean", []string{"true", "false"}
		case value.CanFloat():
			one.Value = strconv.FormatFloat(value.Float(), 'f', -1, 64)
		}
		if key == "mode" {
			all = slices.Insert(all, 0, one)
		} else {
			all = append(all, one)
		}
	}
	return all
}

// DescribeJob lists the settings that a job can have for itself, as they are in force for the jobs of one name.
func (s Settings) DescribeJob(name string) []Description {
	var own Overrides
	encoded, _ := json.Marshal(s.ofJob(name)) // What is stored has been checked.
	_ = json.Unmarshal(encoded, &own)
	inForce, _ := s.With(own)
	return slices.DeleteFunc(inForce.Describe(), func(one Description) bool {
		_, isForJobs := jobFields[one.Key]
		return !isForJobs
	})
}

// ForJobs lists what is set for job names at one level, by name and then by key.
func (o Overrides) ForJobs() map[string]Overrides {
	jobs, _ := parseJobs(o[jobsKey]) // What is stored has been checked.
	return jobs
}

// ChangesTo describes each value in force that would differ under other settings.
func (s Settings) ChangesTo(other Settings) (changes []string) {
	after := other.Describe()
	for i, before := range s.Describe() {
		if before.Value != after[i].Value {
			changes = append(changes, fmt.Sprintf("%s: %s → %s", before.Key, before.Value, after[i].Value))
		}
	}
	return changes
}
