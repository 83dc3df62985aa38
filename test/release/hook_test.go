package release_test

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"slotwise/test/lab"
)

// These messages have every field that the released hook sends. Add to them, but change nothing.
const (
	orderingMessage = `{"requestId":%q,"loadBalanceMode":"NONE",
		"jobs":[{"id":"j1","name":"nightly","slots":%d,"flinkOrder":[%s],"waitedMillis":0}],
		"taskManagers":[{"id":"tm-0","host":"node-0000","slots":4,"freeSlots":4,"blocked":false},
			{"id":"tm-1","host":"node-0001","slots":4,"freeSlots":2,"blocked":false},
			{"id":"tm-2","host":"node-0002","slots":4,"freeSlots":1,"blocked":false},
			{"id":"tm-3","host":"elsewhere","slots":1,"freeSlots":1,"blocked":true}]}`
	outcomeMessage = `{"requestId":%q,"applied":%t,"reason":%q,"elapsedMillis":12}`
	layoutMessage  = `{"job":"j1","jobName":"nightly","recoversLocally":false,
		"slots":[{"taskManager":"tm-1","host":"node-0001"},{"taskManager":"tm-1","host":"node-0001"},
			{"taskManager":"tm-2","host":"node-0002"},{"taskManager":"tm-2","host":"node-0002"}],
		"vertices":[{"id":"light","sharingGroup":"g","coLocation":"","forwardFrom":[],"keyGroups":0,"slots":[0,1,2,3]},
			{"id":"heavy","sharingGroup":"g","coLocation":"","forwardFrom":[],"keyGroups":128,"slots":[%s]}]}`
	scalingCheckIn = `{"instance":"jm-1","restPort":8081,"mayScaleDown":true,"jobs":[{"id":"other","obstacle":"","checkpointBytes":1,
		"stateBytes":{"tm-1":1},"restoreMillis":900,"recoversLocally":true,"takesAssignments":true}]}`
	streamingCheckIn = `{"instance":"jm-1","requestsWithNoFreeSlot":1,"speculationIsOff":true,
		"home":{"namespace":"team-0","clusterId":"flink-000"},"namedByUser":false,
		"jobs":[{"id":"00000000000000000000000000000001","obstacle":"","checkpointBytes":1048576},
			{"id":"other","obstacle":"it has no checkpoint","checkpointBytes":0}]%s}`
	moveReport   = `,"move":{"id":%q,"stage":%q,"reason":"","pauseMillis":%d,"taskManagers":["flink-000-taskmanager-1-3"]}`
	batchCheckIn = `{"instance":"jm-2","requestsWithNoFreeSlot":0,"speculationIsOff":false,"jobs":[],
		"batchJobs":[{"id":"grep","stages":[{"vertex":"search","takesBackups":true,"inputBytes":[4096,4096,4096]}],
			"idleSlots":["batch-2"]}],
		"backups":[%s],"finishedTasks":{"batch-2":3},"failedTasks":{"batch-1":1}}`
	backupReport = `{"id":%q,"stage":%q,"reason":"","taskManager":"batch-2","wastedMillis":%d}`
)

const podAdmission = `{"request":{"uid":"1","operation":"CREATE","namespace":"team-0","object":{
	"metadata":{"name":%q,"labels":{"type":"flink-native-kubernetes","app":"session","component":"taskmanager","slotwise/inject":"true"}},
	"spec":{"containers":[{"resources":{"requests":{"cpu":"1","memory":"1Gi"}}}]}}}}`

var (
	metricType   = regexp.MustCompile(`(?m)^# TYPE (slotwise_.*)$`)
	metricSeries = regexp.MustCompile(`(?m)^(slotwise_\w+)\{(.*)\}`)
	metricLabel  = regexp.MustCompile(`(\w+)="`)
)

func TestTheReleasedHookIsStillServed(t *testing.T) {
	r := startRig(t)
	r.playBackup()
	r.playOrderings()
	r.playMove()
	require.Equal(t, true, r.asHook("flink-000", "check-ins", scalingCheckIn)["assigns"])
	for _, heavySlots := range []string{"0,1", "0,2", "2,3"} {
		r.asHook("session", "assignments", fmt.Sprintf(layoutMessage, heavySlots))
	}
	r.asHook("flink-000", "check-ins", fmt.Sprintf(streamingCheckIn, ""))
	t.Run("replies keep their fields", func(t *testing.T) {
		pin(t, "hook-replies.txt", r.hookReplies)
		for _, fact := range r.hookReplies {
			require.False(t, strings.HasSuffix(fact, " null"), "the hook cannot read a null: %s", fact)
		}
	})
	t.Run("stored JSON that no route returns keeps its keys", func(t *testing.T) {
		memory := queryValue[any](t, r.postgres, `SELECT memory FROM clusters WHERE name = 'session'`)
		ofPods := queryValue[any](t, r.postgres, `SELECT memory FROM clusters WHERE name = 'session.team-0'`)
		jobs := queryValue[any](t, r.postgres, `SELECT jobs FROM hooks WHERE cluster = 'flink-000'`)
		// Which nodes have credit depends on the load, so their names are left out.
		facts := strings.Join(slices.Concat(shape("clusters.memory", memory), shape("clusters.memory", ofPods), shape("hooks.jobs", jobs)), "\n")
		pin(t, "stored-keys.txt", strings.Split(regexp.MustCompile(`node-\d+`).ReplaceAllString(facts, "NODE"), "\n"))
	})
	t.Run("metrics keep their names, types and labels", func(t *testing.T) {
		page, err := r.service.Text(t.Context(), "/metrics")
		require.NoError(t, err)
		pin(t, "metrics.txt", describeMetrics(page))
	})
}

func describeMetrics(page string) (facts []string) {
	for _, match := range metricType.FindAllStringSubmatch(page, -1) {
		facts = append(facts, match[1])
	}
	for _, series := range metricSeries.FindAllStringSubmatch(page, -1) {
		for _, label := range metricLabel.FindAllStringSubmatch(series[2], -1) {
			facts = append(facts, series[1]+" by "+label[1])
		}
	}
	return facts
}

// asHook posts a message, and notes the shape of the reply.
func (r *rig) asHook(cluster, route, message string) map[string]any {
	r.t.Helper()
	reply := r.send(http.MethodPost, "/api/v1/clusters/"+cluster+"/"+route, message)
	r.hookReplies = append(r.hookReplies, shape(route, reply)...)
	return reply
}

// awaitOrder checks in until the reply has a value at a path, and returns that value.
func (r *rig) awaitOrder(cluster, checkIn, path string) (value string) {
	r.t.Helper()
	require.NoError(r.t, lab.Await(r.t.Context(), time.Minute, func() error {
		reply := values("reply", r.asHook(cluster, "check-ins", checkIn))
		for _, fact := range reply {
			if quoted, found := strings.CutPrefix(fact, path+" = "); found {
				value = strings.Trim(quoted, `"`)
				return nil
			}
		}
		return fmt.Errorf("there is no %s in %q", path, reply)
	}))
	return value
}

// playOrderings asks for slots and admits a pod in shadow mode and in apply mode, and then has slots withheld.
func (r *rig) playOrderings() {
	for _, mode := range []string{"shadow", "apply"} {
		r.send(http.MethodPatch, "/api/v1/clusters/session/settings", fmt.Sprintf(`{"mode":%q}`, mode))
		r.send(http.MethodPatch, "/api/v1/clusters/session.team-0/settings", fmt.Sprintf(`{"mode":%q}`, mode))
		r.send(http.MethodPost, "/admission/pods", fmt.Sprintf(podAdmission, "pod-"+mode))
		answer := r.asHook("session", "orderings", fmt.Sprintf(orderingMessage, mode, 2, `"tm-0","tm-0"`))
		require.Equal(r.t, mode == "apply", answer["apply"])
	}
	r.asHook("session", "outcomes", fmt.Sprintf(outcomeMessage, "apply", true, ""))

	r.send(http.MethodPatch, "/api/v1/clusters/gated/settings", `{"gate":"withhold"}`)
	r.asHook("gated", "orderings", fmt.Sprintf(orderingMessage, "withheld", 4, `"tm-0","tm-0","tm-0","tm-0"`))
	r.asHook("gated", "outcomes", fmt.Sprintf(outcomeMessage, "withheld", false, "the answer came too late"))
}

func (r *rig) playBackup() {
	r.send(http.MethodPatch, "/api/v1/clusters/batch/settings", `{"backups":true}`)
	id := r.awaitOrder("batch", fmt.Sprintf(batchCheckIn, ""), "reply.backups.start[0].id")
	r.asHook("batch", "check-ins", fmt.Sprintf(batchCheckIn, fmt.Sprintf(backupReport, id, "running", 0)))
	r.await("/api/v1/stragglers", `"backup":"running"`)
	r.asHook("batch", "check-ins", fmt.Sprintf(batchCheckIn, fmt.Sprintf(backupReport, id, "won", 70_000)))
	r.await("/api/v1/stragglers", `"wastedSeconds":70`)
}

func (r *rig) playMove() {
	r.send(http.MethodPut, "/api/v1/nodes/node-0000/quarantine", `{"reason":"bad disk","seconds":3600,"drain":true}`)
	id := r.awaitOrder("flink-000", fmt.Sprintf(streamingCheckIn, ""), "reply.move.id")
	report := func(stage string, pauseMillis int) map[string]any {
		return r.asHook("flink-000", "check-ins", fmt.Sprintf(streamingCheckIn, fmt.Sprintf(moveReport, id, stage, pauseMillis)))
	}
	require.Contains(r.t, values("reply", report("preparing", 0)), "reply.move.restart = false")
	require.Contains(r.t, values("reply", report("ready", 0)), "reply.move.restart = true")
	require.Contains(r.t, values("reply", report("restarting", 0)), "reply.move.restart = true")
	require.NotContains(r.t, report("restarted", 4000), "move")
	r.await("/api/v1/moves/"+id, `"pauseSeconds":4`)
}
