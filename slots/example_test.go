package slots_test

import (
	"fmt"
	"time"

	"slotwise/scoring"
	"slotwise/slots"
)

// The FSACE paper's example: three nodes whose free resources stand 3:1:2.
func ExamplePlan() {
	allocatable := scoring.Resources{CPU: 4, Memory: 8 << 30}
	ordering, err := slots.Plan(slots.Request{
		Nodes: []slots.Node{
			{Name: "s1", Allocatable: allocatable, Usage: &scoring.Resources{CPU: 1, Memory: 2 << 30}},
			{Name: "s2", Allocatable: allocatable, Usage: &scoring.Resources{CPU: 3, Memory: 6 << 30}},
			{Name: "s3", Allocatable: allocatable, Usage: &scoring.Resources{CPU: 2, Memory: 4 << 30}},
		},
		TaskManagers: []slots.TaskManager{
			{ID: "tm-1", Node: "s1", Slots: 4, FreeSlots: 4},
			{ID: "tm-2", Node: "s2", Slots: 4, FreeSlots: 4},
			{ID: "tm-3", Node: "s3", Slots: 4, FreeSlots: 4},
		},
		Jobs:    []slots.Job{{ID: "wordcount", Slots: 6}},
		Options: slots.DefaultOptions(),
	})

	fmt.Println(ordering.Jobs[0].Order, err)
	// Output: [tm-1 tm-3 tm-1 tm-2 tm-1 tm-3] <nil>
}

// Since the reading, one cluster has freed half of its slots and another has been granted one.
func ExampleProjection_Apply() {
	now := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	projection := slots.Projection{
		Now:     now,
		Cluster: "etl",
		Activities: []slots.Activity{
			{Cluster: "etl", TaskManager: "tm-1", Node: "s1", CPU: 3, SlotsDuringReading: 4, SlotsInUse: 2, SeenAt: now},
		},
		Reservations: []slots.Reservation{
			{Cluster: "reports", TaskManager: "tm-9", Node: "s1", Slots: 1, SlotCPU: 1, GrantedAt: now.Add(-time.Second)},
		},
	}

	projected, _ := projection.Apply(slots.Request{Nodes: []slots.Node{{Name: "s1", Usage: &scoring.Resources{CPU: 3.5}}}})

	fmt.Println("in use:", projected.Nodes[0].Usage.CPU, "reserved:", projected.Nodes[0].Reserved)
	// Output: in use: 2 reserved: 1
}
