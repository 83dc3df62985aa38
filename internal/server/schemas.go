package server

import (
	"cmp"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"slotwise/internal/protocol"
	"slotwise/internal/record"
)

// Generated clients depend on the names of OpenAPI's schemas, so a name must not follow its Go type
// to another package. These tables hold the names that differ from the types'.
var (
	schemaPrefixes = map[string]string{"protocol": "decision", "record": "decision", "status": "placement", "server": "api"}
	schemaNames    = map[reflect.Type]string{
		reflect.TypeFor[protocol.ClusterRef](): "decision.Home",
		reflect.TypeFor[record.BackupTarget](): "irlate.Target",
		reflect.TypeFor[record.Destination]():  "moves.Destination",
		reflect.TypeFor[record.Move]():         "moves.Move",
		reflect.TypeFor[record.MoveResult]():   "moves.Result",
		reflect.TypeFor[record.JobRun]():       "store.JobRun",
		reflect.TypeFor[record.NodeScore]():    "store.NodeScore",
	}
)

// schemaName has a prefix, which keeps apart the types of one name in different packages.
func schemaName(t reflect.Type, hint string) string {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Name() == "" {
		return huma.DefaultSchemaNamer(t, hint)
	}
	packageName, _, _ := strings.Cut(t.String(), ".")
	prefix := cmp.Or(schemaPrefixes[packageName], packageName)
	return cmp.Or(schemaNames[t], prefix+"."+t.Name())
}
