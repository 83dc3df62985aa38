package settings

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"slotwise/slots"
)

// field is a setting as the tags of its struct field declare it. The API's schema comes from the same tags.
type field struct {
	reflect.StructField
	// kind completes "must be". choices are empty unless that is a string.
	kind    string
	choices []string
}

// These match keys exactly, where encoding/json would take "Delta" as a second "delta".
var settingsFields, jobFields = fieldsOf[Settings](), fieldsOf[Job]()

const aString, aTruth = "a string", "true or false"

func fieldsOf[T any]() map[string]field {
	kinds := map[reflect.Kind]string{
		reflect.String: aString, reflect.Bool: aTruth, reflect.Float64: "a number", reflect.Int: "a whole number", reflect.Map: jobsKind,
	}
	fields := map[string]field{}
	for _, declared := range reflect.VisibleFields(reflect.TypeFor[T]()) {
		if declared.Type.Kind() == reflect.Pointer {
			declared.Type = declared.Type.Elem()
		}
		one := field{StructField: declared, kind: kinds[declared.Type.Kind()], choices: strings.Fields(strings.ReplaceAll(declared.Tag.Get("enum"), ",", " "))}
		key, _, _ := strings.Cut(declared.Tag.Get("json"), ",")
		if key == "policy" {
			one.choices = slots.Policies()
		}
		if !declared.Anonymous {
			fields[key] = one
		}
	}
	return fields
}

func checkKeys(overrides Overrides, known map[string]field, prefix string) error {
	for key := range overrides {
		if _, isKnown := known[key]; !isKnown {
			return slots.Invalid(prefix+key, "is not one of the settings: %s", strings.Join(slices.Sorted(maps.Keys(known)), ", "))
		}
	}
	return nil
}

// decode sets and checks the fields of a struct, apart from the settings of jobs.
func decode(overrides Overrides, into any, fields map[string]field, prefix string) error {
	if err := checkKeys(overrides, fields, prefix); err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(overrides)) {
		declared := fields[key]
		value := reflect.ValueOf(into).Elem().FieldByIndex(declared.Index)
		if string(overrides[key]) == "null" || (key != jobsKey && json.Unmarshal(overrides[key], value.Addr().Interface()) != nil) {
			return slots.Invalid(prefix+key, "must be %s", declared.kind)
		}
		if err := declared.check(prefix+key, reflect.Indirect(value)); err != nil {
			return err
		}
	}
	return nil
}

func (f field) check(name string, value reflect.Value) error {
	if f.kind == aString && !slices.Contains(f.choices, value.String()) {
		return slots.Invalid(name, "%q is not one of: %s", value.String(), strings.Join(f.choices, ", "))
	}
	if f.Tag.Get("maximum") == "" {
		return nil
	}
	most, _ := strconv.ParseFloat(f.Tag.Get("maximum"), 64) // The API's schema would fail on a bad tag.
	number := value.Convert(reflect.TypeFor[float64]()).Float()
	least, err := strconv.ParseFloat(f.Tag.Get("minimum"), 64)
	switch {
	case err != nil && (number <= 0 || number > most):
		return slots.Invalid(name, "must be above 0 and at most %g, not %v", most, number)
	case number < least || number > most:
		return slots.Invalid(name, "must be a number from %g to %g, not %v", least, most, number)
	}
	return nil
}
