package release_test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"slotwise/test/lab"
)

// dumps is the store's test data, since its own tests open the same databases.
const dumps = "../../internal/store/testdata/"

// everySetting differs from the default in each key.
const everySetting = `{"delta":0.7,"policy":"headroom","mode":"shadow","slotCpu":0.5,"learnSlotCpu":false,"gateThreshold":0.8,
	"maxReadingAgeSeconds":90,"overrideMinResources":true,"moves":"off","hotThreshold":0.85,"moveHoldSeconds":60,"moveCooldownSeconds":600,
	"gate":"withhold","withholdSeconds":20,"backups":true,"backupMinAgeSeconds":10,"diskBytesPerSecond":5000000,
	"jobs":{"nightly":{"delta":0.5,"policy":"least-load","slotCpu":2,"moves":"auto"}}}`

// preventExpiry covers what a long retention does not: quarantines end, scores are thinned, and advice to move is dropped.
const preventExpiry = `
	UPDATE public.quarantines SET expires_at = '2200-01-01Z';
	UPDATE public.node_scores SET is_detail = false;
	UPDATE public.moves SET is_open = false, changed_at = '2020-01-01Z'`

func TestStoredDataIsStillReturnedAsItWas(t *testing.T) {
	if *record {
		recordDatabase(t)
	}
	recordings, err := filepath.Glob("testdata/schema-*.json")
	require.NoError(t, err)
	require.NotEmpty(t, recordings)
	for _, recording := range recordings {
		schema := strings.TrimSuffix(filepath.Base(recording), ".json")
		t.Run(schema, func(t *testing.T) {
			service := serveDump(t, schema)
			for path, reply := range decode[map[string]any](t, readFile(t, recording)) {
				assertKept(t, path, values("", reply), values("", get(t, service, path)))
			}
		})
	}
}

// serveDump starts the service on a dump, in such a way that nothing expires however old the dump is.
func serveDump(t *testing.T, schema string) *lab.Service {
	l := lab.ForTest(t)
	postgres, err := l.StartPostgres(t.Context())
	require.NoError(t, err)
	dump := string(readFile(t, dumps+schema+".sql"))
	_, err = connect(t, postgres).Exec(t.Context(), dump+preventExpiry)
	require.NoError(t, err)
	t.Setenv("TZ", "UTC")
	flags := []string{"--kubernetes=false", "--retention", "876000h"}
	service, err := l.StartService(t.Context(), flags, postgres.Flags())
	require.NoError(t, err)
	return service
}

// recordDatabase has the build fill every table, and records the dump and what the build returns from it.
// A schema is recorded only once, by the first release that has it.
func recordDatabase(t *testing.T) {
	r := startRig(t)
	schema := fmt.Sprint("schema-", queryValue[int](t, r.postgres, `SELECT max(version_id) FROM goose_db_version`))
	if _, err := os.Stat(dumps + schema + ".sql"); err == nil {
		return
	}
	r.fillTables()
	r.service.Stop()
	dump, err := exec.Command("pg_dump", "--inserts", "--no-owner", "--no-privileges", r.postgres.URL()).Output()
	require.NoError(t, err)
	// Only psql understands the lines that start with a backslash.
	statements := regexp.MustCompile(`(?m)^(--.*|\\.*|)\n`).ReplaceAllString(string(dump), "")
	header := fmt.Sprintf("-- pg_dump --inserts of a database that the first release with %s wrote. Never edit it.\n", schema)
	require.NoError(t, os.WriteFile(dumps+schema+".sql", []byte(header+statements), 0o644))
	released(t, schema+".json", encode(t, storedReplies(t, serveDump(t, schema))))
}

func (r *rig) fillTables() {
	r.send(http.MethodPatch, "/api/v1/settings", `{"movesPerHour":3,"moveHoldSeconds":1,"jobs":{"nightly":{"delta":0.8}}}`)
	r.send(http.MethodPatch, "/api/v1/clusters/tuned/settings", everySetting)
	r.send(http.MethodPut, "/api/v1/nodes/node-0001/benchmark", `{"seconds":0.8}`)
	r.playBackup()
	r.await("/api/v1/clusters/flink-000", `"evidence"`)
	r.playMove()
	r.await("/api/v1/moves", `"throughputAfter"`)
	r.await("/api/v1/clusters/flink-000/runs", `"slotCpu"`)
	r.send(http.MethodDelete, "/api/v1/nodes/node-0000/quarantine", `{}`)
	r.await("/api/v1/moves", `"siblingBusy"`)
	r.playOrderings()
	r.send(http.MethodPut, "/api/v1/nodes/node-0001/quarantine", `{"reason":"new kernel","seconds":3600,"drain":true}`)
}

// storedReplies are by path. They hold nothing that depends on the clock or on a source.
func storedReplies(t *testing.T, service *lab.Service) map[string]any {
	paths := []string{
		"audit", "decisions", "decisions?job=nightly&node=node-0002", "moves", "quarantines", "steerings", "stragglers",
		"settings", "settings/history", "clusters/tuned/settings", "clusters/flink-000/runs", "nodes/node-0001/history",
	}
	replies := map[string]any{}
	for _, path := range paths {
		replies["/api/v1/"+path] = get(t, service, "/api/v1/"+path)
	}
	for _, decision := range get(t, service, "/api/v1/decisions")["decisions"].([]any) {
		path := fmt.Sprint("/api/v1/decisions/", decision.(map[string]any)["decisionId"])
		explanation := get(t, service, path+"/explanation")
		delete(explanation, "summary") // This sentence is not stored, and may be reworded.
		replies[path], replies[path+"/explanation"] = get(t, service, path), explanation
	}
	for path, keys := range map[string][]string{
		"/api/v1/clusters/session":   {"taskManagers", "choices", "lastDecision"},
		"/api/v1/clusters/flink-000": {"home", "choices"},
	} {
		status, stored := get(t, service, path), map[string]any{}
		for _, key := range keys {
			stored[key] = status[key]
		}
		replies[path] = stored
	}
	return replies
}
