// Package release_test holds the build to what has been released. It looks only from the outside, so that code is free to move.
//
// Most tests describe the build as a list of facts, and compare it with the list in testdata.
// A new fact passes. A released fact that is gone fails.
package release_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"slotwise/test/lab"
)

var record = flag.Bool("record", false, "record this build as the release, in place of comparing with it")

// released returns a file of testdata. With -record, it first writes the current content there.
func released(t *testing.T, name string, current []byte) []byte {
	t.Helper()
	if *record {
		require.NoError(t, os.WriteFile("testdata/"+name, current, 0o644))
	}
	return readFile(t, "testdata/"+name)
}

// pin compares facts with a file of testdata that has one on each line.
func pin(t *testing.T, name string, facts []string) {
	t.Helper()
	sorted := slices.Compact(slices.Sorted(slices.Values(facts)))
	text := released(t, name, []byte(strings.Join(sorted, "\n")+"\n"))
	assertKept(t, name, strings.Split(strings.TrimSpace(string(text)), "\n"), facts)
}

func assertKept(t *testing.T, where string, releasedFacts, currentFacts []string) {
	t.Helper()
	require.NotEmpty(t, releasedFacts, where)
	for _, fact := range releasedFacts {
		if !slices.Contains(currentFacts, fact) {
			t.Errorf("%s: released, but now gone or changed: %s", where, fact)
		}
	}
}

// values lists each value in a JSON document with its path. Fractions are rounded, since processors differ in the last digits.
func values(path string, document any) (facts []string) {
	switch document := document.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(document)) {
			facts = append(facts, values(path+"."+key, document[key])...)
		}
	case []any:
		for i, item := range document {
			facts = append(facts, values(fmt.Sprintf("%s[%d]", path, i), item)...)
		}
	case float64:
		facts = append(facts, fmt.Sprintf("%s = %.11g", path, document))
	default:
		facts = append(facts, fmt.Sprintf("%s = %#v", path, document))
	}
	return facts
}

// shape lists each path in a JSON document with its type.
func shape(path string, document any) (facts []string) {
	switch document := document.(type) {
	case map[string]any:
		for key, value := range document {
			facts = append(facts, shape(path+"."+key, value)...)
		}
		return append(facts, path+" object")
	case []any:
		for _, item := range document {
			facts = append(facts, shape(path+"[]", item)...)
		}
		return append(facts, path+" array")
	case float64:
		return []string{path + " number"}
	case nil:
		return []string{path + " null"}
	default:
		return []string{fmt.Sprintf("%s %T", path, document)}
	}
}

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return content
}

func decode[T any](t *testing.T, text []byte) (document T) {
	t.Helper()
	require.NoError(t, json.Unmarshal(text, &document))
	return document
}

func encode(t *testing.T, document any) []byte {
	t.Helper()
	text, err := json.MarshalIndent(document, "", " ")
	require.NoError(t, err)
	return append(text, '\n')
}

func get(t *testing.T, service *lab.Service, path string) (reply map[string]any) {
	t.Helper()
	require.NoError(t, service.Call(t.Context(), http.MethodGet, path, nil, &reply))
	return reply
}
