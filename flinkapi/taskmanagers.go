package flinkapi

import (
	"context"
	"net"
	"net/url"
	"strings"
)

// TaskManager is a registered worker.
type TaskManager struct {
	// ID is whatever the deployment chose. It has no form that could be parsed.
	ID string `json:"id"`
	// Path is the RPC address, such as pekko.tcp://flink@10.0.0.7:6122/user/rpc/taskmanager_0.
	Path      string   `json:"path"`
	Slots     int      `json:"slotsNumber"`
	FreeSlots int      `json:"freeSlots"`
	Hardware  Hardware `json:"hardware"`
}

// Hardware is the machine or the container, as a TaskManager's JVM sees it.
type Hardware struct {
	// Cores are rounded up.
	Cores int `json:"cpuCores"`
}

// Host is the name or address in Path. It is empty for a TaskManager inside the JobManager's JVM.
func (t TaskManager) Host() string {
	_, address, _ := strings.Cut(t.Path, "@")
	address, _, _ = strings.Cut(address, "/")
	host, _, _ := net.SplitHostPort(address)
	return host
}

// TaskManagers lists the registered TaskManagers.
func (c *Client) TaskManagers(ctx context.Context) ([]TaskManager, error) {
	return getList[TaskManager](ctx, c, "/taskmanagers", "taskmanagers")
}

// SlotsByJob counts a TaskManager's slots in use, by job id.
func (c *Client) SlotsByJob(ctx context.Context, taskManagerID string) (map[string]int, error) {
	allocated, err := getList[struct{ JobID string }](ctx, c, "/taskmanagers/"+url.PathEscape(taskManagerID), "allocatedSlots")
	if err != nil {
		return nil, err
	}
	counts := map[string]int{}
	for _, slot := range allocated {
		counts[slot.JobID]++
	}
	return counts, nil
}
