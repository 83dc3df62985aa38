package store

import (
	"reflect"

	"github.com/bytedance/sonic"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"slotwise/internal/protocol"
	"slotwise/internal/record"
)

// fastJSON neither sorts keys nor escapes HTML, as only Slotwise reads what it stores.
var fastJSON = sonic.Config{CopyString: true, ValidateString: true, NoValidateJSONMarshaler: true}.Froze()

// useFastJSON replaces encoding/json, which would take most of an ordering's time.
func useFastJSON(connection *pgx.Conn) {
	codec := &pgtype.JSONCodec{Marshal: fastJSON.Marshal, Unmarshal: fastJSON.Unmarshal}
	connection.TypeMap().RegisterType(&pgtype.Type{Name: "json", OID: pgtype.JSONOID, Codec: codec})
}

// prepareJSON compiles the codecs now, so that the first ordering does not wait for that.
func prepareJSON() error {
	return sonic.PretouchMany([]reflect.Type{
		reflect.TypeFor[*record.Evidence](),
		reflect.TypeFor[record.ClusterState](),
		reflect.TypeFor[protocol.Answer](),
	})
}
