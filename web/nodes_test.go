package web

import (
	"testing"

	"github.com/stretchr/testify/require"

	"slotwise/internal/status"
	"slotwise/slots"
)

func TestAWordForAStateFindsNoName(t *testing.T) {
	snapshot := status.NodeStatus{Assessment: slots.Assessment{Name: "snapshot-1"}}
	require.False(t, matcherOf("hot")(snapshot))
	require.True(t, matcherOf("shot")(snapshot))
}
