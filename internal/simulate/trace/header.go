package trace

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const (
	secondsColumn = "seconds"
	nodeColumn    = "node"
	cpuColumn     = "cpu_percent"
	memoryColumn  = "memory_percent"
)

var (
	// timeColumns are in the order of preference.
	timeColumns = []string{secondsColumn, "time", "timestamp"}
	// headerMarks find the header, which a title may stand above, and end in its separator. The surer one is first.
	headerMarks = []*regexp.Regexp{
		regexp.MustCompile(`(?im)(^|[,;\t])[\pZ"]*(seconds|node|cpu.percent)[\pZ"]*[,;\t]`),
		regexp.MustCompile(`(?im)(^|[,;\t])[\pZ"]*(time|timestamp)[\pZ"]*[,;\t]`),
	}
	likeMemory = regexp.MustCompile(`mem|^ram|percent|pct|%`)
	// A series with no legend is named by its Prometheus labels, such as {instance="worker-1:9100"}.
	nodeLabels = []*regexp.Regexp{regexp.MustCompile(`\bnode(?:name)?="([^"]+)"`), regexp.MustCompile(`\binstance="([^"]+)"`)}
	withPort   = regexp.MustCompile(`^([^:]+):\d+$`)
	// gap is how tools write a moment at which a series has no value.
	gap = regexp.MustCompile(`(?i)^(|null|undefined|nan|#?n/?a)$`)
	// cpuMode finds a series that is a part of one node's time, by its label or by a name that no node has.
	cpuMode = regexp.MustCompile(`(?i)\bmode="|^%?(busy[ _]|cpu[ _])?(user|usr|idle|iowait|softirq|steal|nice)$`)
)

// header describes one of two forms. In ours, a row has a time, a node, cpu_percent and perhaps
// memory_percent, in any order and among other columns. In Grafana's, a row has a time and each node's CPU.
type header struct {
	// columns are in lower case, with underscores for spaces.
	columns    []string
	timeColumn string
	// nodes is nil in our form. In Grafana's it has each column's node, and "" for the time.
	nodes []string
}

// reading is one node at one moment, as the file has it.
type reading struct {
	node              string
	time, cpu, memory cell
}

type cell struct{ column, text string }

// findHeader returns where the header's line starts.
func findHeader(text string) (start int, separator rune, err error) {
	for _, mark := range headerMarks {
		if found := mark.FindStringIndex(text); found != nil {
			return strings.LastIndex(text[:found[0]], "\n") + 1, rune(text[found[1]-1]), nil
		}
	}
	return 0, 0, errors.New("no line is a header with the columns seconds, node and cpu_percent, or with Time and a column for each node")
}

func parseHeader(cells []string) (*header, error) {
	h := &header{timeColumn: secondsColumn}
	for _, text := range cells {
		name := strings.ReplaceAll(strings.ToLower(text), " ", "_")
		if name != "" && h.has(name) {
			return nil, fmt.Errorf("the header has the column %q twice", name)
		}
		h.columns = append(h.columns, name)
	}
	if i := slices.IndexFunc(timeColumns, h.has); i >= 0 {
		h.timeColumn = timeColumns[i]
	}
	if h.has(h.timeColumn) && !h.has(nodeColumn) && !h.has(cpuColumn) {
		return h, h.setNodes(cells)
	}
	for _, name := range []string{h.timeColumn, nodeColumn, cpuColumn} {
		if !h.has(name) {
			return nil, fmt.Errorf("the header has no column %q, only %.40q", name, cells)
		}
	}
	return h, nil
}

func (h *header) has(column string) bool { return slices.Contains(h.columns, column) }

func (h *header) setNodes(cells []string) error {
	h.nodes = make([]string, len(cells))
	for i, series := range cells {
		if h.columns[i] == h.timeColumn {
			continue
		}
		if cpuMode.MatchString(series) {
			return fmt.Errorf("the column %q is one of the CPU's modes; export one series for each node, with all of its busy time", series)
		}
		node := nodeOfSeries(series)
		if node == "" {
			return fmt.Errorf("column %d of the header names no node", i+1)
		}
		if slices.Contains(h.nodes, node) {
			return fmt.Errorf("the header has two columns for the node %q; export one series for each node", node)
		}
		h.nodes[i] = node
	}
	return nil
}

func nodeOfSeries(series string) string {
	for _, label := range nodeLabels {
		if found := label.FindStringSubmatch(series); found != nil {
			series = found[1]
			break
		}
	}
	return withPort.ReplaceAllString(series, "$1")
}

func (h *header) readings(cells []string) (readings []reading) {
	cellOf := func(column string) cell {
		if i := slices.Index(h.columns, column); i >= 0 && i < len(cells) {
			return cell{column, cells[i]}
		}
		return cell{column: column}
	}
	at := cellOf(h.timeColumn)
	if h.nodes == nil {
		return []reading{{node: cellOf(nodeColumn).text, time: at, cpu: cellOf(cpuColumn), memory: cellOf(memoryColumn)}}
	}
	for i, text := range cells {
		if node := h.nodes[i]; node != "" {
			// The error must make sense to someone who meant our form and misnamed its columns.
			column := node + " (read as a node's CPU, since no column is named node or cpu_percent)"
			readings = append(readings, reading{node: node, time: at, cpu: cell{column, text}})
		}
	}
	return readings
}

// misnamedMemory returns an ignored column that may be meant as memory_percent, or "".
func (h *header) misnamedMemory() string {
	if h.nodes != nil || h.has(memoryColumn) {
		return ""
	}
	for _, column := range h.columns {
		if column != cpuColumn && likeMemory.MatchString(column) {
			return column
		}
	}
	return ""
}
