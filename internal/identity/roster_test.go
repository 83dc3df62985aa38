package identity_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"slotwise/internal/identity"
)

func TestANamespaceThatFillsTheRosterKeepsOutOnlyItsOwnClusters(t *testing.T) {
	roster, now := identity.NewRoster(1000), time.Now()
	for i := range 1000 {
		require.NoError(t, roster.Admit("tenant", fmt.Sprint(i, ".tenant"), now))
	}
	require.ErrorIs(t, roster.Admit("tenant", "more.tenant", now), identity.ErrTooManyClusters)
	require.NoError(t, roster.Admit("shop", "etl.shop", now))
	require.NoError(t, roster.Admit("", "outside", now))
	require.Error(t, roster.Admit("tenant", "999.tenant", now), "its newest has made room")
	require.NoError(t, roster.Admit("tenant", "0.tenant", now))
}

func TestClustersThatHaveGoneCountForNothing(t *testing.T) {
	roster, now := identity.NewRoster(2), time.Now()
	for i := range 100 {
		now = now.Add(30 * time.Second)
		require.NoError(t, roster.Admit("shop", fmt.Sprint(i, ".shop"), now))
	}
}
