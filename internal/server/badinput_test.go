package server_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"slotwise/internal/server/servertest"
	"slotwise/internal/settings"
)

func TestBadInputNamesTheFieldAndChangesNothing(t *testing.T) {
	r := servertest.PaperRig(t)
	r.PollFlink("polled", nil, 0)
	const patch, order, preview = "PATCH /api/v1/settings ", "POST /api/v1/clusters/prod/orderings ", "GET /api/v1/clusters/polled/preview"
	tm := func(fields string) string { return order + `{"jobs":[],"taskManagers":[` + fields + `]}` }
	const valid = `{"id":"a","slots":1,"freeSlots":1}`
	for _, test := range []struct{ call, named string }{
		{patch + `{"delta":1.01}`, "delta"},
		{patch + `{"delta":-0.1}`, "delta"},
		{patch + `{"delta":"0.5"}`, "delta"},
		{patch + `{"delta":null}`, "delta"},
		{patch + `{"delta":1e999}`, "delta"},
		{patch + `{"delta":0.5,"policy":"best"}`, "policy"},
		{patch + `{"mode":"on"}`, "mode"},
		{patch + `{"Delta":0.5}`, "Delta"},
		{patch + `{"slotCpu":0}`, "slotCpu"},
		{patch + `{"jobs":{"etl":{"delta":2}}}`, `jobs["etl"].delta`},
		{patch + `{"jobs":{"etl":{"policy":"best"}}}`, `jobs["etl"].policy`},
		{patch + `{"jobs":{"etl":{"mode":null}}}`, `jobs["etl"].mode`},
		{patch + `{"jobs":{"\u0000":{"delta":1}}}`, "jobs"},
		{patch + `{"jobs":["etl"]}`, "jobs"},
		{`PUT /api/v1/nodes/s1/benchmark {"seconds":0}`, "seconds"},
		{patch + `{"delta":`, "body"},
		{patch + `{"delta":NaN}`, "body"},
		{patch + `[]`, "body"},
		{patch + `null`, "body"},
		{`PATCH /api/v1/clusters/prod/settings {"detla":null}`, "detla"},
		{order + `{"jobs":[`, "body"},
		{order + `{"jobs":[]}`, "taskManagers"},
		{order + `{"jobs":[{"id":"j","slots":-1}],"taskManagers":[]}`, "jobs[0].slots"},
		{order + `{"jobs":[{"id":"j","slots":1.5}],"taskManagers":[]}`, "jobs[0].slots"},
		{order + `{"jobs":[{"id":"j","slots":60000},{"id":"k","slots":60000}],"taskManagers":[]}`, "jobs[1].slots"},
		{order + `{"jobs":[],"taskManagers":[{"id":"\u0000","slots":1,"freeSlots":1}]}`, "taskManagers[0].id"},
		{order + `{"requestId":"\u0000","jobs":[],"taskManagers":[]}`, "requestId"},
		{tm(valid + "," + valid), "taskManagers[1].id"},
		{tm(`{"id":"a","slots":1,"freeSlots":2}`), "taskManagers[0].freeSlots"},
		{tm(`{"id":"a","slots":-1,"freeSlots":0}`), "taskManagers[0].slots"},
		{tm(strings.Repeat(valid+",", 10_000) + valid), "taskManagers"},
		{tm(strings.Repeat(" ", 16<<20)), "too large"},
		{`POST /api/v1/clusters/a%00b/orderings {"jobs":[],"taskManagers":[]}`, "cluster"},
		{`POST /api/v1/clusters/prod/outcomes {"requestId":"never","applied":true}`, "requestId"},
		{preview, "slots"},
		{preview + "?slots=-1", "slots"},
		{preview + "?slots=100001", "slots"},
		{preview + "?slots=1&delta=NaN", "delta"},
		{preview + "?slots=1&delta=0,5", "delta"},
		{preview + "?slots=1&policy=best", "policy"},
		{"GET /api/v1/clusters/nowhere/preview?slots=1", `cluster "nowhere"`},
		{"GET /api/v1/snapshot?cluster=nowhere", `cluster "nowhere"`},
		{"GET /api/v1/decisions?cluster=%ff", "cluster"},
		{"GET /api/v1/decisions?limit=0", "limit"},
		{"GET /api/v1/decisions/7", `decision "7"`},
		{"GET /api/v1/nodes/%00/history", "node"},
		{"GET /api/v2", "no such route"},
		{"DELETE /api/v1/settings", "Allow"},
	} {
		t.Run(test.call[:min(len(test.call), 120)], func(t *testing.T) {
			parts := append(strings.SplitN(test.call, " ", 3), "")
			reply := r.Call(parts[0], parts[1], parts[2])
			require.Equal(t, 4, reply.Code/100, reply.Body.String())
			require.Equal(t, "application/problem+json", reply.Header().Get("Content-Type"))
			require.Less(t, reply.Body.Len(), 4096)
			var problem struct{ Detail string }
			require.NoError(t, json.Unmarshal(reply.Body.Bytes(), &problem))
			require.Contains(t, problem.Detail, test.named)
		})
	}
	require.Equal(t, settings.Defaults(), servertest.Get[settings.Settings](r, "/api/v1/clusters/prod/settings"))
	require.Empty(t, r.Decisions(""))
}

func TestOtherSitesPagesAreRefused(t *testing.T) {
	r := servertest.NewRig(t)
	require.Equal(t, http.StatusForbidden, r.Call(http.MethodPatch, "/api/v1/settings", `{"delta":0}`, "Origin: https://example.org").Code)
	require.Equal(t, http.StatusOK, r.Call(http.MethodPatch, "/api/v1/settings", `{"delta":0}`, "Origin: http://localhost:8470").Code)
	require.Equal(t, http.StatusForbidden, r.Call(http.MethodGet, "/api/v1/settings", "", "Origin: https://example.org").Code)
	require.Equal(t, http.StatusOK, r.Call(http.MethodGet, "/nodes", "", "Sec-Fetch-Site: cross-site").Code, "a shared link")
	rebound := httptest.NewRecorder()
	r.Handler.ServeHTTP(rebound, httptest.NewRequest(http.MethodGet, "http://example.org/api/v1/nodes", nil))
	require.Equal(t, http.StatusForbidden, rebound.Code)
}
