package evictions_test

import (
	"testing"

	"slotwise/internal/server/servertest"
)

func TestMain(m *testing.M) { servertest.Postgres.Main(m) }
