package synthetic

import (
	"bytes"
	"fmt"
	"net/http"
	"strconv"
	"time"
)

// The fields are those of Flink 2's replies.
const (
	taskManagerJSON = `{"id":%q,"path":"pekko.tcp://flink@%s:6122/user/rpc/taskmanager_0","dataPort":33287,"jmxPort":-1,` +
		`"timeSinceLastHeartbeat":1798216486238,"slotsNumber":%d,"freeSlots":%d,` +
		`"totalResource":` + resourcesJSON + `,"freeResource":` + resourcesJSON + `,` +
		`"hardware":{"cpuCores":2,"physicalMemory":25273536512,"freeMemory":405471232,"managedMemory":16777216},` +
		`"memoryConfiguration":{"frameworkHeap":134217728,"taskHeap":134217728,"frameworkOffHeap":134217728,"taskOffHeap":0,` +
		`"networkMemory":33554432,"managedMemory":16777216,` +
		`"jvmMetaspace":268435456,"jvmOverhead":201326592,"totalFlinkMemory":452984832,"totalProcessMemory":922746880}},`
	resourcesJSON = `{"cpuCores":1.0,"taskHeapMemory":128,"taskOffHeapMemory":0,"managedMemory":16,"networkMemory":32,` +
		`"extendedResources":{}}`
	subtaskJSON = `{"subtask":%d,"status":"RUNNING","attempt":0,"endpoint":"taskmanager:39933",` +
		`"start-time":1798216463338,"end-time":-1,"duration":%d,` +
		`"metrics":{"read-bytes":24784,"read-bytes-complete":true,"write-bytes":0,"write-bytes-complete":true,` +
		`"read-records":%[2]d,"read-records-complete":true,"write-records":%[2]d,"write-records-complete":true,` +
		`"accumulated-backpressured-time":0,"accumulated-idle-time":%d,"accumulated-busy-time":%d.0},"taskmanager-id":%q,` +
		`"status-duration":{"INITIALIZING":928,"DEPLOYING":1540,"CREATED":124,"SCHEDULED":95,"RUNNING":23035},"start_time":1798216463338},`
	sourceSumsJSON = `[{"id":"Source__Events.pendingRecords","sum":%d},{"id":"Source__Events.numRecordsIn","sum":%d},` +
		`{"id":"accumulateBusyTimeMs","sum":%[2]d}]`
	graphJSON = `{"vertices":[{"id":"a","name":"Source","status":"RUNNING"},{"id":"b","name":"Enrich","status":"RUNNING"}],` +
		`"plan":{"type":"STREAMING","nodes":[{"id":"a"},{"id":"b","inputs":[{"id":"a"}]}]}}`
)

func (f *Fleet) flinkRoutes() http.Handler {
	routes := http.NewServeMux()
	route := func(path string, write func(out *bytes.Buffer, cluster int, r *http.Request)) {
		routes.HandleFunc("GET /{cluster}"+path, func(w http.ResponseWriter, r *http.Request) {
			if f.IsFlinkDown.Load() {
				w.WriteHeader(http.StatusServiceUnavailable)
				return
			}
			var out bytes.Buffer
			cluster, _ := strconv.Atoi(r.PathValue("cluster"))
			write(&out, cluster, r)
			w.Header().Set("Content-Length", strconv.Itoa(out.Len()))
			_, _ = out.WriteTo(w)
		})
	}
	list := func(out *bytes.Buffer, key string, cluster int, item func(index, pod int)) {
		fmt.Fprintf(out, "{%q:[", key)
		for i := range f.perCluster() {
			item(i, cluster*f.perCluster()+i)
		}
		out.Truncate(out.Len() - 1)
		out.WriteString("]}")
	}
	route("/taskmanagers", func(out *bytes.Buffer, cluster int, _ *http.Request) {
		list(out, "taskmanagers", cluster, func(_, pod int) {
			fmt.Fprintf(out, taskManagerJSON, f.podName(pod), podIP(pod), slotsOfATaskManager, slotsOfATaskManager-1)
		})
	})
	route("/taskmanagers/{id}", func(out *bytes.Buffer, cluster int, _ *http.Request) {
		fmt.Fprintf(out, `{"allocatedSlots":[{"jobId":%q}]}`, jobID(cluster))
	})
	route("/taskmanagers/{id}/metrics", func(out *bytes.Buffer, _ int, _ *http.Request) {
		out.WriteString(`[{"id":"Status.JVM.CPU.Load","value":"0.25"}]`)
	})
	// This serves as the list of a source's metrics, and as their sums.
	route("/jobs/{job}/vertices/{vertex}/subtasks/metrics", func(out *bytes.Buffer, cluster int, _ *http.Request) {
		// Each subtask reads a record in each millisecond.
		millis, backlog := time.Since(f.began).Milliseconds()*int64(f.perCluster()), 120
		for i := range f.perCluster() {
			if f.holdsItsJobBack(cluster*f.perCluster() + i) {
				backlog = 50_000_000
			}
		}
		fmt.Fprintf(out, sourceSumsJSON, backlog, millis)
	})
	route("/jobs/overview", func(out *bytes.Buffer, cluster int, _ *http.Request) {
		fmt.Fprintf(out, `{"jobs":[{"jid":%q,"name":%q,"state":"RUNNING","tasks":{"total":%d,"running":%[3]d}}]}`,
			jobID(cluster), jobName(cluster), 2*f.perCluster())
	})
	route("/jobs/{job}", func(out *bytes.Buffer, _ int, _ *http.Request) { out.WriteString(graphJSON) })
	route("/jobs/{job}/vertices/{vertex}", func(out *bytes.Buffer, cluster int, r *http.Request) {
		millis := time.Since(f.began).Milliseconds()
		list(out, "subtasks", cluster, func(index, pod int) {
			busy := millis / 8
			if f.holdsItsJobBack(pod) && r.PathValue("vertex") == "b" {
				busy = millis
			}
			fmt.Fprintf(out, subtaskJSON, index, millis, millis-busy, busy, f.podName(pod))
		})
	})
	return routes
}
