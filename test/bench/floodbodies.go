package main

import (
	"fmt"
	"net/http"
	"strings"
)

const reviewPath = "/admission/pods"

type floodBody struct {
	name, method, path string
	content            []byte
}

// floodRoute has a body with one hole, which takes a list of objects.
type floodRoute struct {
	name, method, path, frame string
	// bytes and objects are the route's limits.
	bytes, objects int
	// largest is a valid body that asks for as much as the route allows.
	largest string
}

// floodBodies has three for each route: the largest, as many empty objects as it decodes, and as many as its bytes hold.
func floodBodies() (bodies []floodBody) {
	for _, route := range floodRoutes() {
		const room = 1000 // For the frame.
		add := func(kind, content string) {
			bodies = append(bodies, floodBody{route.name + ", " + kind, route.method, route.path, []byte(content)})
		}
		add("largest", route.largest)
		add("emptiest", fmt.Sprintf(route.frame, repeated(route.objects-room, "{}")))
		add("too many", fmt.Sprintf(route.frame, repeated((route.bytes-room)/len("{},"), "{}")))
	}
	return bodies
}

func floodRoutes() []floodRoute {
	const cluster, hookBytes, hookObjects = "/api/v1/clusters/{cluster}/", 16 << 20, 125_000
	const review = `{"request":{"uid":"u","operation":"CREATE","namespace":"team-0","object":{"metadata":{"name":"p","labels":
		{"app":"flink-000","component":"taskmanager","type":"flink-native-kubernetes","slotwise/inject":"true"}},"spec":{"containers":[%s]}}}}`
	longID := `"` + strings.Repeat("t", 90) + `%05d"`
	padding := func(bytes int) string { return strings.Repeat("x", bytes) }
	ordering := fmt.Sprintf(`{"jobs":[{"id":"j","slots":100000,"flinkOrder":[%s]}],"taskManagers":[%s]}`,
		repeated(100_000, fmt.Sprintf(longID, 0)), numbered(10_000, `{"id":`+longID+`,"host":"node-0001","slots":10,"freeSlots":10}`))
	inspection := `{"id":"job-%d","stateBytes":{` + numbered(400, `"task-manager-on-a-node-%d":1`) + `}}`
	layout := fmt.Sprintf(`{"job":"j","slots":[%s],"vertices":[%s]}`, repeated(10_000, `{"taskManager":`+fmt.Sprintf(longID, 0)+`}`),
		numbered(10, `{"id":"vertex-%d","slots":[`+numbered(10_000, "%d")+`]}`))
	variable := `{"name":"V%d","value":"` + padding(250) + `"}`
	return []floodRoute{
		{"ordering", http.MethodPost, cluster + "orderings", `{"jobs":[],"taskManagers":[%s]}`, hookBytes, hookObjects, ordering},
		{"check-in", http.MethodPost, cluster + "check-ins", `{"instance":"i","backups":[%s]}`, hookBytes, hookObjects,
			`{"instance":"i","jobs":[` + numbered(1000, inspection) + `]}`},
		{"assignment", http.MethodPost, cluster + "assignments", `{"job":"j","vertices":[],"slots":[%s]}`, hookBytes, hookObjects, layout},
		{"outcome", http.MethodPost, cluster + "outcomes", `{"requestId":"r","applied":true,"more":[%s]}`, 1 << 20, 5000,
			`{"requestId":"r","applied":true,"more":"` + padding(1<<20-100) + `"}`},
		{"review", http.MethodPost, reviewPath, review, 7 << 20, 25_000,
			fmt.Sprintf(review, `{"name":"flink-main-container","env":[`+numbered(24_000, variable)+`]}`)},
		{"settings", http.MethodPatch, cluster + "settings", `{"jobs":[%s]}`, 1 << 20, 5000,
			`{"jobs":{` + numbered(1000, `"`+padding(900)+`%d":{"delta":0.5}`) + `}}`},
		{"quarantine", http.MethodPut, "/api/v1/nodes/node-0499/quarantine", `{"more":[%s]}`, 1 << 20, 5000, `{"reason":"` + padding(1<<20-100) + `"}`},
		{"benchmark", http.MethodPut, "/api/v1/nodes/node-0499/benchmark", `{"more":[%s]}`, 1 << 20, 5000, `{"more":"` + padding(1<<20-100) + `"}`},
	}
}

func repeated(count int, item string) string {
	return strings.Repeat(item+",", count-1) + item
}

func numbered(count int, format string) string {
	items := make([]string, count)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(items, ",")
}
