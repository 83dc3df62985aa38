package release_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/oasdiff/oasdiff/checker"
	"github.com/oasdiff/oasdiff/diff"
	"github.com/oasdiff/oasdiff/load"
	"github.com/stretchr/testify/require"

	"slotwise/test/lab"
)

func TestTheHTTPAPIIsKept(t *testing.T) {
	service, err := lab.ForTest(t).StartService(t.Context(), []string{"--kubernetes=false"})
	require.NoError(t, err)
	current := encode(t, get(t, service, "/openapi.json"))
	release := released(t, "openapi.json", current)

	t.Run("no change breaks a client", func(t *testing.T) {
		changes, sources, err := diff.GetWithOperationsSourcesMap(diff.NewConfig(), loadSpec(t, release), loadSpec(t, current))
		require.NoError(t, err)
		for _, change := range checker.CheckBackwardCompatibility(checker.NewConfig(checker.GetAllChecks()), changes, sources) {
			// A check-in ignores fields that it doesn't know, as TestTheReleasedHookIsStillServed shows.
			isIgnoredField := change.GetId() == checker.RequestPropertyRemovedId && strings.HasSuffix(change.GetPath(), "/check-ins")
			if change.GetId() != checker.ResponsePropertyEnumValueAddedId && !isIgnoredField {
				t.Errorf("%s %s: %s", change.GetOperation(), change.GetPath(), change.GetUncolorizedText(checker.NewDefaultLocalizer()))
			}
		}
	})
	t.Run("settings keep their keys", func(t *testing.T) {
		pin(t, "settings.txt", shape("settings", get(t, service, "/api/v1/settings")))
	})
}

func loadSpec(t *testing.T, text []byte) *load.SpecInfo {
	spec, err := openapi3.NewLoader().LoadFromData(text)
	require.NoError(t, err)
	return &load.SpecInfo{Spec: spec}
}

// schemaTypes lists what a JSON schema and its properties may hold.
func schemaTypes(path string, document any) (facts []string) {
	schema, _ := document.(map[string]any)
	for keyword, value := range schema {
		switch keyword {
		case "type", "$ref":
			facts = append(facts, fmt.Sprint(path, " ", value))
		case "enum":
			for _, member := range value.([]any) {
				facts = append(facts, fmt.Sprint(path, " may be ", member))
			}
		case "items", "additionalProperties":
			facts = append(facts, schemaTypes(path+"[]", value)...)
		case "properties":
			for name, property := range value.(map[string]any) {
				facts = append(facts, schemaTypes(path+"."+name, property)...)
			}
		}
	}
	return facts
}
