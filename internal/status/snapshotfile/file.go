// Package snapshotfile reads and writes nodes and TaskManagers as JSON or YAML, with Kubernetes
// quantities. It also reads the jobs that are placed on them.
package snapshotfile

import (
	"encoding/json"
	"strconv"

	"slotwise/internal/fleet/quantity"
	"slotwise/scoring"
	"slotwise/slots"
)

// File keeps each scalar as it was typed, so that an error can name its field.
type File struct {
	Nodes        []Node        `json:"nodes" yaml:"nodes"`
	TaskManagers []TaskManager `json:"taskManagers" yaml:"taskManagers"`
}

// Node is unknown if it has no usage.
type Node struct {
	Name                string      `json:"name" yaml:"name"`
	Allocatable         Resources   `json:"allocatable" yaml:"allocatable"`
	Usage               Resources   `json:"usage,omitempty" yaml:"usage"`
	Unavailable         string      `json:"unavailable,omitempty" yaml:"unavailable"`
	LoadAverage         json.Number `json:"loadAverage,omitempty" yaml:"loadAverage"`
	BenchmarkSeconds    json.Number `json:"benchmarkSeconds,omitempty" yaml:"benchmarkSeconds"`
	Speed               json.Number `json:"speed,omitempty" yaml:"speed"`
	Neighbours          *Neighbours `json:"neighbours,omitempty" yaml:"neighbours"`
	MemoryPressure      bool        `json:"memoryPressure,omitempty" yaml:"memoryPressure"`
	MemoryExcludesCache bool        `json:"memoryExcludesCache,omitempty" yaml:"memoryExcludesCache"`
}

// Neighbours are the pods on a node that are not the file's TaskManagers.
type Neighbours struct {
	// CPURequest is the sum of their requests. If it is left out, it is that of Pods.
	CPURequest string `json:"cpuRequest,omitempty" yaml:"cpuRequest"`
	// Pods is nil if their usage is not known. If it is empty, all other usage is outside pods.
	Pods *[]Pod `json:"pods,omitempty" yaml:"pods"`
}

// Pod is one neighbour.
type Pod struct {
	CPUUsage   string `json:"cpuUsage" yaml:"cpuUsage"`
	CPURequest string `json:"cpuRequest,omitempty" yaml:"cpuRequest"`
}

// Resources has cpu and memory. Allocatable may have other resources too, so that kubectl's output can be pasted in.
type Resources map[string]string

// TaskManager is on an unknown node unless Node names a listed one.
type TaskManager struct {
	ID         string      `json:"id" yaml:"id"`
	Node       string      `json:"node,omitempty" yaml:"node"`
	Slots      json.Number `json:"slots" yaml:"slots"`
	FreeSlots  json.Number `json:"freeSlots" yaml:"freeSlots"`
	Blocked    bool        `json:"blocked,omitempty" yaml:"blocked"`
	CPUUsage   string      `json:"cpuUsage,omitempty" yaml:"cpuUsage"`
	CPUWaiting string      `json:"cpuWaiting,omitempty" yaml:"cpuWaiting"`
	CPURequest string      `json:"cpuRequest,omitempty" yaml:"cpuRequest"`
	CPULimit   string      `json:"cpuLimit,omitempty" yaml:"cpuLimit"`
}

// From gives the file that [Read] turns back into these nodes and TaskManagers.
func From(nodes []slots.Node, taskManagers []slots.TaskManager) File {
	file := File{Nodes: []Node{}, TaskManagers: []TaskManager{}}
	for _, node := range nodes {
		entry := Node{Name: node.Name, Allocatable: formatResources(node.Allocatable), Unavailable: node.Unavailable}
		entry.MemoryPressure, entry.MemoryExcludesCache = node.MemoryPressure, node.MemoryExcludesCache
		entry.Neighbours = formatNeighbours(node.Neighbours)
		if node.Usage != nil {
			entry.Usage = formatResources(*node.Usage)
		}
		if node.LoadAverage != nil {
			entry.LoadAverage = formatNumber(*node.LoadAverage)
		}
		if node.BenchmarkSeconds > 0 {
			entry.BenchmarkSeconds = formatNumber(node.BenchmarkSeconds)
		}
		if node.Speed > 0 {
			entry.Speed = formatNumber(node.Speed)
		}
		file.Nodes = append(file.Nodes, entry)
	}
	for _, tm := range taskManagers {
		file.TaskManagers = append(file.TaskManagers, TaskManager{
			ID: tm.ID, Node: tm.Node, Blocked: tm.Blocked,
			Slots: json.Number(strconv.Itoa(tm.Slots)), FreeSlots: json.Number(strconv.Itoa(tm.FreeSlots)),
			CPUUsage: formatOptional(tm.CPUUsage), CPUWaiting: formatOptional(tm.CPUWaiting),
			CPURequest: formatOptional(tm.CPURequest), CPULimit: formatOptional(tm.CPULimit),
		})
	}
	return file
}

func formatNeighbours(neighbours *scoring.Neighbours) *Neighbours {
	if neighbours == nil {
		return nil
	}
	entry := &Neighbours{CPURequest: quantity.FormatCores(neighbours.Request)}
	if neighbours.AreMeasured {
		pods := []Pod{}
		for _, pod := range neighbours.Pods {
			pods = append(pods, Pod{CPUUsage: quantity.FormatCores(pod.Demand), CPURequest: formatOptional(pod.Request)})
		}
		entry.Pods = &pods
	}
	return entry
}

func formatResources(resources scoring.Resources) Resources {
	return Resources{"cpu": quantity.FormatCores(resources.CPU), "memory": quantity.FormatBytes(resources.Memory)}
}

func formatNumber(number float64) json.Number {
	return json.Number(strconv.FormatFloat(number, 'f', -1, 64))
}

func formatOptional(cores scoring.Cores) string {
	if cores == 0 {
		return ""
	}
	return quantity.FormatCores(cores)
}
