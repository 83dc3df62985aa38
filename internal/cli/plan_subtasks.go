package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"slotwise/internal/status/snapshotfile"
	"slotwise/slots"
	"slotwise/slots/subtasks"
)

func planSubtasks(command *cobra.Command, request slots.Request, jobPath string, asJSON bool) error {
	graph, err := snapshotfile.ReadJob(jobPath)
	if err != nil {
		return fmt.Errorf("%s: %w", jobPath, err)
	}
	warnOfFile(command, jobPath, unlistedTaskManagers(request, graph)...)
	assignment, err := subtasks.Assign(request, graph)
	if err != nil {
		return err
	}
	if asJSON {
		return printJSON(command, assignment)
	}
	return Failed("printing", printAssignment(command.OutOrStdout(), assignment))
}

// unlistedTaskManagers may be gone, or may be typos.
func unlistedTaskManagers(request slots.Request, graph subtasks.Graph) (warnings []string) {
	isKnown := map[string]bool{"": true}
	for _, tm := range request.TaskManagers {
		isKnown[tm.ID] = true
	}
	for i, vertex := range graph.Vertices {
		for _, id := range vertex.LocalState {
			if !isKnown[id] {
				warnings = append(warnings, fmt.Sprintf("vertices[%d].localState: %q is not in the snapshot", i, id))
			}
			isKnown[id] = true
		}
	}
	return warnings
}

func printAssignment(out io.Writer, assignment subtasks.Assignment) error {
	table := newTable(out)
	if assignment.Declined != "" {
		fmt.Fprintf(table, "Flink decides: %s.\n", Plain(assignment.Declined))
		return table.Flush()
	}
	described := map[string][]string{}
	for _, slot := range assignment.Slots {
		var names []string
		for _, subtask := range slot.Subtasks {
			names = append(names, fmt.Sprintf("%s#%d", subtask.Vertex, subtask.Index))
		}
		described[slot.TaskManager] = append(described[slot.TaskManager], "["+strings.Join(names, " ")+"]")
	}
	table.row("TASKMANAGER", "CPU", "LOAD", "UNDER FLINK", "SLOTS")
	for _, tm := range assignment.TaskManagers {
		table.row(tm.ID, float64(tm.CPU), tm.Load, tm.FlinkLoad, strings.Join(described[tm.ID], " "))
	}
	fmt.Fprintf(table, "\nThe worst load is %.3f. Under Flink it is %.3f on average.\n", assignment.WorstLoad, assignment.FlinkWorstLoad)
	return table.Flush()
}
