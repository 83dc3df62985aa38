package snapshotfile

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"slotwise/internal/fleet/quantity"
	"slotwise/internal/settings/yamlfile"
	"slotwise/scoring"
	"slotwise/slots"
)

// Read returns the [File.Request] of a file.
func Read(path string) (request slots.Request, warnings []string, err error) {
	var file File
	if err := yamlfile.Read(path, &file); err != nil {
		return request, nil, err
	}
	return file.Request()
}

// Request has the file's nodes and TaskManagers, and the default options. The warnings say which
// nodes are unknown although the file may not mean them to be.
func (file File) Request() (request slots.Request, warnings []string, err error) {
	if file.TaskManagers == nil {
		return request, nil, &slots.FieldError{Field: "taskManagers", Problem: "is missing"}
	}
	var r reader
	request.Options = slots.DefaultOptions()
	listed := map[string]bool{}
	for i, entry := range file.Nodes {
		node := r.node(fmt.Sprintf("nodes[%d]", i), entry)
		listed[node.Name] = true
		request.Nodes = append(request.Nodes, node)
	}
	for i, entry := range file.TaskManagers {
		tm := r.taskManager(fmt.Sprintf("taskManagers[%d]", i), entry)
		if !listed[tm.Node] {
			r.warnings = append(r.warnings, fmt.Sprintf("taskManagers[%d].node: %q is not listed, so it is unknown", i, tm.Node))
		}
		request.TaskManagers = append(request.TaskManagers, tm)
	}
	return request, r.warnings, cmp.Or(r.err, request.Validate())
}

// reader keeps the first error, so that each field is one line.
type reader struct {
	err      error
	warnings []string
}

func (r *reader) node(path string, entry Node) slots.Node {
	r.refuseKeys(path+".allocatable", entry.Allocatable, yamlfile.IsAfterDecimalComma)
	r.refuseKeys(path+".usage", entry.Usage, func(key string) bool { return key != "cpu" && key != "memory" })
	node := slots.Node{
		Name:                strings.TrimSpace(entry.Name),
		Allocatable:         r.resources(path+".allocatable", entry.Allocatable),
		Unavailable:         entry.Unavailable,
		BenchmarkSeconds:    r.optionalNumber(path+".benchmarkSeconds", entry.BenchmarkSeconds),
		Speed:               r.optionalNumber(path+".speed", entry.Speed),
		Neighbours:          r.neighbours(path+".neighbours", entry.Neighbours),
		MemoryPressure:      entry.MemoryPressure,
		MemoryExcludesCache: entry.MemoryExcludesCache,
	}
	if entry.LoadAverage != "" {
		node.LoadAverage = new(r.optionalNumber(path+".loadAverage", entry.LoadAverage))
	}
	if entry.Usage == nil {
		return node
	}
	invalid := scoring.ErrEmpty
	if entry.Usage["cpu"] != "" && entry.Usage["memory"] != "" {
		usage := r.resources(path+".usage", entry.Usage)
		invalid = scoring.CheckUsage(usage, node.Allocatable.CPU)
		if invalid == nil {
			node.Usage = &usage
			return node
		}
	}
	r.warnings = append(r.warnings, fmt.Sprintf("%s.usage: %v, so node %q is unknown", path, invalid, node.Name))
	return node
}

func (r *reader) neighbours(path string, entry *Neighbours) *scoring.Neighbours {
	if entry == nil {
		return nil
	}
	neighbours := &scoring.Neighbours{Request: r.optionalCores(path+".cpuRequest", entry.CPURequest), AreMeasured: entry.Pods != nil}
	r.require(entry.CPURequest != "" || entry.Pods != nil, path+".cpuRequest", "", "")
	if entry.Pods == nil {
		return neighbours
	}
	var requested scoring.Cores
	for i, pod := range *entry.Pods {
		podPath := fmt.Sprintf("%s.pods[%d]", path, i)
		r.require(pod.CPUUsage != "", podPath+".cpuUsage", "", "")
		claim := scoring.Claim{
			Demand:  r.optionalCores(podPath+".cpuUsage", pod.CPUUsage),
			Request: r.optionalCores(podPath+".cpuRequest", pod.CPURequest),
		}
		neighbours.Pods = append(neighbours.Pods, claim)
		requested += claim.Request
	}
	neighbours.Request = max(neighbours.Request, requested)
	return neighbours
}

func (r *reader) taskManager(path string, entry TaskManager) slots.TaskManager {
	return slots.TaskManager{
		ID: strings.TrimSpace(entry.ID), Node: strings.TrimSpace(entry.Node), Blocked: entry.Blocked,
		Slots: r.count(path+".slots", entry.Slots), FreeSlots: r.count(path+".freeSlots", entry.FreeSlots),
		CPUUsage:   r.optionalCores(path+".cpuUsage", entry.CPUUsage),
		CPUWaiting: r.optionalCores(path+".cpuWaiting", entry.CPUWaiting),
		CPURequest: r.optionalCores(path+".cpuRequest", entry.CPURequest),
		CPULimit:   r.optionalCores(path+".cpuLimit", entry.CPULimit),
	}
}

func (r *reader) resources(path string, entry Resources) scoring.Resources {
	return scoring.Resources{
		CPU:    quantity.Cores(r.quantity(path+".cpu", entry["cpu"])),
		Memory: quantity.Bytes(r.quantity(path+".memory", entry["memory"])),
	}
}

func (r *reader) refuseKeys(path string, entry Resources, isUnknown func(key string) bool) {
	keys := slices.Sorted(maps.Keys(entry))
	i := slices.IndexFunc(keys, isUnknown)
	if i < 0 || r.err != nil {
		return
	}
	advice := "it takes only cpu and memory"
	if yamlfile.IsAfterDecimalComma(keys[i]) {
		advice = yamlfile.DecimalAdvice
	}
	r.err = &slots.FieldError{Field: path, Problem: fmt.Sprintf("has the unknown key %q; %s", keys[i], advice)}
}

func (r *reader) quantity(path, text string) resource.Quantity {
	parsed, err := resource.ParseQuantity(strings.TrimSpace(text))
	r.require(err == nil, path, text, "a Kubernetes quantity, such as 250m, 4 or 8Gi")
	return parsed
}

func (r *reader) optionalCores(path, text string) scoring.Cores {
	cores := quantity.Cores(r.quantity(path, cmp.Or(text, "0")))
	r.require(cores >= 0, path, text, "0 or more")
	return cores
}

func (r *reader) optionalNumber(path string, text json.Number) float64 {
	number, err := strconv.ParseFloat(strings.TrimSpace(string(cmp.Or(text, "0"))), 64)
	r.require(err == nil && number >= 0 && !math.IsInf(number, 0), path, string(text), "a number, 0 or more")
	return number
}

func (r *reader) count(path string, text json.Number) int {
	number, err := strconv.ParseFloat(strings.TrimSpace(string(text)), 64)
	r.require(err == nil && number == float64(int32(number)), path, string(text), "a whole number")
	return int(number)
}

func (r *reader) require(holds bool, path, text, expected string) {
	switch {
	case holds || r.err != nil:
	case text == "":
		r.err = &slots.FieldError{Field: path, Problem: "is missing"}
	default:
		r.err = &slots.FieldError{Field: path, Problem: fmt.Sprintf("%q is not %s", text, expected)}
	}
}
