package store

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/puddle/v2"
)

// Trouble is a kind of database error. It is empty if there is none.
type Trouble string

// The kinds. Each has another remedy.
const (
	Down     Trouble = "down"
	ReadOnly Trouble = "read-only"
	Full     Trouble = "full"
	Locked   Trouble = "lock"
	Bug      Trouble = "bug"
)

// Troubles lists the kinds.
func Troubles() []Trouble { return []Trouble{Down, ReadOnly, Full, Locked, Bug} }

// Postgres' error codes, and the classes that their first two characters name.
const (
	readOnlyTransaction   = "25006"
	idleInTransaction     = "25P03"
	insufficientPrivilege = "42501"
	diskFull              = "53100"
	lockNotAvailable      = "55P03"
	transactionRollback   = "40"
	connectionException   = "08"
	lackOfResources       = "53"
	operatorIntervention  = "57"
	systemError           = "58"
	badAuthorization      = "28"
	noSuchDatabase        = "3D"
	badData               = "22"
	brokenConstraint      = "23"
	overALimit            = "54"
)

// TroubleOf tells what kind an error of the store is.
func TroubleOf(err error) Trouble {
	switch {
	case err == nil:
		return ""
	case hasCode(err, readOnlyTransaction), errors.Is(err, pgconn.ErrReadOnlyConnection):
		return ReadOnly
	case hasCode(err, diskFull):
		return Full
	case hasCode(err, lockNotAvailable, transactionRollback):
		return Locked
	case hasCode(err, connectionException, lackOfResources, operatorIntervention, systemError, idleInTransaction), isUnreachable(err):
		return Down
	}
	return Bug
}

// Describe completes the sentence "The database ...".
func (t Trouble) Describe() string {
	return map[Trouble]string{
		Down:     "does not answer",
		ReadOnly: "is read-only",
		Full:     "is full",
		Locked:   "has a lock that Slotwise waits for",
		Bug:      "refuses a statement of Slotwise",
	}[t]
}

// MayPass reports whether a failure to open the database may pass with time, as a wrong password won't.
func MayPass(err error) bool {
	return err != nil && TroubleOf(err) != Bug && !hasCode(err, badAuthorization, noSuchDatabase)
}

// IsRefusal is true if Postgres works, and refuses the values that it was given.
func IsRefusal(err error) bool { return hasCode(err, badData, brokenConstraint, overALimit) }

func isUnreachable(err error) bool {
	isOneOf := func(target error) bool { return errors.Is(err, target) }
	return errors.As(err, new(*pgconn.ConnectError)) || errors.As(err, new(net.Error)) ||
		slices.ContainsFunc([]error{context.Canceled, io.EOF, io.ErrUnexpectedEOF, pgconn.ErrConnClosed, puddle.ErrClosedPool}, isOneOf)
}

func hasCode(err error, codesOrClasses ...string) bool {
	refusal, isPostgres := errors.AsType[*pgconn.PgError](err)
	return isPostgres && slices.ContainsFunc(codesOrClasses, func(code string) bool { return strings.HasPrefix(refusal.Code, code) })
}
