package snapshotfile_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"slotwise/internal/status/snapshotfile"
	"slotwise/slots"
)

func FuzzASnapshotIsRefusedOrCanBePlanned(f *testing.F) {
	f.Add([]byte("nodes: [{name: a, allocatable: {cpu: 4, memory: 8Gi}, usage: {cpu: 250m, memory: 1e9}, loadAverage: 1.5}]\n" +
		"taskManagers: [{id: t, node: a, slots: 4, freeSlots: 2, cpuLimit: 1}]"))
	f.Add([]byte(`{"taskManagers": [{"id": "\ud83d\ude00", "slots": 1, "freeSlots": 1}]}`))
	path := filepath.Join(f.TempDir(), "snapshot")
	f.Fuzz(func(t *testing.T, file []byte) {
		require.NoError(t, os.WriteFile(path, file, 0o600))
		request, _, err := snapshotfile.Read(path)
		if err != nil {
			return
		}
		for _, policy := range slots.Policies() {
			request.Options.Policy = policy
			request.Jobs = []slots.Job{{ID: "job", Slots: 3}}
			_, err := slots.Plan(request)
			require.NoError(t, err)
		}
	})
}
