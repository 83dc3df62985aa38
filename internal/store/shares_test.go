package store_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"slotwise/internal/protocol"
	"slotwise/internal/record"
	"slotwise/internal/store"
)

func TestAFloodOfRecordsCostsOnlyTheNamespaceThatMadeIt(t *testing.T) {
	for name, retention := range map[string]store.Retention{
		"by their number": {Age: time.Hour, MaxDecisions: 20, MaxBytes: 1 << 30},
		"by their bytes":  {Age: time.Hour, MaxDecisions: 1000, MaxBytes: 16 << 10},
	} {
		t.Run(name, func(t *testing.T) {
			s, now := open(t, postgres.NewDatabase(t)), time.Now()
			for i := range 5 {
				require.NoError(t, count(t, s, "etl.shop", fmt.Sprint(i), now))
			}
			for i := range 60 {
				require.NoError(t, count(t, s, fmt.Sprintf("made-up-%d.tenant", i%6), fmt.Sprint(i), now))
			}
			require.NoError(t, s.Prune(t.Context(), now, retention))

			ofTheShop, _, err := s.Decisions(t.Context(), store.Filter{Cluster: "etl.shop"}, store.Page{Limit: 100})
			require.NoError(t, err)
			require.Len(t, ofTheShop, 5)
			all, _, err := s.Decisions(t.Context(), store.Filter{}, store.Page{Limit: 100})
			require.NoError(t, err)
			require.InDelta(t, 20, len(all), 8)
			require.Equal(t, "59", all[0].RequestID, "the oldest go first")
		})
	}
}

func TestAHookThatIsAlwaysNewLeavesFewRows(t *testing.T) {
	url := postgres.NewDatabase(t)
	s := open(t, url)
	for i := range 30 {
		checkIn := protocol.CheckIn{Instance: fmt.Sprint(i)}
		require.NoError(t, s.RecordCheckIn(t.Context(), record.Caller{Cluster: "etl.shop"}, checkIn, time.Now()))
	}
	require.Len(t, readTables(t, url)["hooks"], 20)
}
