package settings_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"slotwise/internal/settings"
)

func FuzzAPatchIsRefusedOrReadsBackTheSame(f *testing.F) {
	f.Add([]byte(`{"delta":0.5,"mode":null,"backups":true,"jobs":{"etl":{"policy":"pso","slotCpu":2},"old":null}}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		var patch, reread settings.Overrides
		badJSON := json.Unmarshal(body, &patch)
		overrides, badKey := settings.Overrides{}.Patched(patch)
		inForce, badValue := settings.Defaults().With(overrides)
		if badJSON != nil || badKey != nil || badValue != nil {
			return
		}
		require.NoError(t, inForce.OptionsFor("etl", 0).Validate())
		stored, err := json.Marshal(overrides)
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(stored, &reread))
		again, err := settings.Defaults().With(reread)
		require.NoError(t, err)
		require.Equal(t, inForce, again)
	})
}
