package release_test

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheExportedGoAPIIsKept(t *testing.T) {
	var facts []string
	for _, name := range []string{"scoring", "slots", "flinkapi"} {
		library, err := importer.ForCompiler(token.NewFileSet(), "gc", openCompiled).Import("slotwise/" + name)
		require.NoError(t, err)
		for _, identifier := range library.Scope().Names() {
			if token.IsExported(identifier) {
				facts = append(facts, describeObject(name+"."+identifier, library.Scope().Lookup(identifier))...)
			}
		}
	}
	pin(t, "go-api.txt", facts)
}

func openCompiled(importPath string) (io.ReadCloser, error) {
	command := exec.Command("go", "list", "-export", "-f", "{{.Export}}", importPath)
	command.Stderr = os.Stderr
	path, err := command.Output()
	if err != nil {
		return nil, err
	}
	return os.Open(strings.TrimSpace(string(path)))
}

func describeObject(name string, object types.Object) []string {
	switch object := object.(type) {
	case *types.Const:
		return []string{fmt.Sprintf("%s const %s = %s", name, typeText(object.Type()), object.Val())}
	case *types.Var:
		return []string{name + " var " + typeText(object.Type())}
	case *types.TypeName:
		return describeType(name, object.Type())
	default:
		return []string{name + " " + typeText(object.Type())}
	}
}

// describeType gives each field of a struct a fact of its own, so that fields can be added.
// An interface is one fact, because a new method would break those who implement it.
func describeType(name string, declared types.Type) (facts []string) {
	if structure, isStruct := declared.Underlying().(*types.Struct); isStruct {
		for i := range structure.NumFields() {
			field := structure.Field(i)
			jsonKey, _, _ := strings.Cut(reflect.StructTag(structure.Tag(i)).Get("json"), ",")
			if field.Exported() {
				facts = append(facts, fmt.Sprintf("%s.%s field %s json:%q", name, field.Name(), typeText(field.Type()), jsonKey))
			}
		}
	} else {
		facts = append(facts, name+" type "+typeText(declared.Underlying()))
	}
	if types.Comparable(declared) {
		facts = append(facts, name+" is comparable")
	}
	for receiver, methods := range map[string]types.Type{"value": declared, "pointer": types.NewPointer(declared)} {
		for method := range types.NewMethodSet(methods).Methods() {
			if method.Obj().Exported() {
				facts = append(facts, fmt.Sprintf("%s.%s %s method %s", name, method.Obj().Name(), receiver, typeText(method.Type())))
			}
		}
	}
	return facts
}

// typeText leaves out the names of a function's parameters, which no caller depends on.
func typeText(described types.Type) string {
	if function, isFunction := described.(*types.Signature); isFunction {
		described = types.NewSignatureType(nil, nil, nil, unnamed(function.Params()), unnamed(function.Results()), function.Variadic())
	}
	return types.TypeString(described, (*types.Package).Name)
}

func unnamed(parameters *types.Tuple) *types.Tuple {
	var variables []*types.Var
	for parameter := range parameters.Variables() {
		variables = append(variables, types.NewParam(token.NoPos, nil, "", parameter.Type()))
	}
	return types.NewTuple(variables...)
}
