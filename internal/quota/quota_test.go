package quota_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"slotwise/internal/quota"
)

func TestAFullPoolMakesRoomAtTheCostOfItsLargestOwner(t *testing.T) {
	pool := quota.NewPool(10)
	var lost []string
	take := func(owner string, number int) bool {
		return pool.Hold(owner, func() { lost = append(lost, fmt.Sprint(owner, number)) }).Grow(2)
	}
	for number := range 5 {
		require.True(t, take("a", number), "one owner may use all")
	}
	require.False(t, take("a", 5))
	require.True(t, take("b", 0))
	require.True(t, take("b", 1))
	require.False(t, take("b", 2), "it would then be the larger one")
	require.Equal(t, []string{"a4", "a3"}, lost)
}

func TestAPoolNeverHoldsMoreThanItsLimitNorRefusesAFairShare(t *testing.T) {
	const limit, owners = 100, 4
	random := rand.New(rand.NewPCG(29, 1))
	pool := quota.NewPool(limit)
	used := make([]int, owners)
	for range 2000 {
		owner, size, held := random.IntN(owners), 1+random.IntN(10), 0
		isFair := used[owner]+size <= limit/owners
		holding := pool.Hold(fmt.Sprint(owner), func() { used[owner] -= held })
		isTaken := holding.Grow(size)
		require.True(t, isTaken || !isFair)
		if isTaken && random.IntN(2) == 0 {
			held = size
			used[owner] += size
		} else {
			holding.Release()
		}
		require.LessOrEqual(t, used[0]+used[1]+used[2]+used[3], limit)
	}
}

func TestTurnsAreByKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var turns quota.Turns
		take := func(key string) (func(), error) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			return turns.Take(ctx, key, 1)
		}
		endTurn, err := take("a")
		require.NoError(t, err)
		_, err = take("a")
		require.ErrorIs(t, err, context.DeadlineExceeded)
		_, err = take("b")
		require.NoError(t, err)
		endTurn()
		_, err = take("a")
		require.NoError(t, err)
	})
}

func TestOnlyTheLargestOwnersHaveAnExcess(t *testing.T) {
	used := map[string]int64{"small": 10, "large": 60, "huge": 500}
	require.Equal(t, map[string]int64{"large": 15, "huge": 455}, quota.Excess(used, 100))
	require.Empty(t, quota.Excess(used, 570))
}
