package trace

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read takes a CSV file in either form of [header]. An error names the line. The warnings say what
// the file may not mean, for which they need the cores of the largest node.
func Read(path string, mostCores float64) (load Trace, warnings []string, err error) {
	rows, err := openRows(path)
	if err != nil {
		return Trace{}, nil, err
	}
	t := table{separator: rows.Comma, nodes: map[string][]Sample{}, lines: map[moment]int{}}
	for {
		cells, err := rows.Read()
		switch {
		case errors.Is(err, io.EOF) && len(t.nodes) == 0:
			return Trace{}, nil, errors.New("the file has no rows of seconds, node and cpu_percent")
		case errors.Is(err, io.EOF):
			return t.finish(mostCores)
		case err != nil:
			return Trace{}, nil, err
		}
		line, _ := rows.FieldPos(0)
		if err := t.addRow(line, cells); err != nil {
			return Trace{}, nil, fmt.Errorf("line %d: %w", line, err)
		}
	}
}

// openRows returns a reader whose first row is the header.
func openRows(path string) (*csv.Reader, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, errors.Unwrap(err) // The caller names the file.
	}
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(content))
	if err != nil {
		return nil, err
	}
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	start, separator, err := findHeader(text)
	if err != nil {
		return nil, err
	}
	// What stands above the header becomes empty lines, which keep their numbers.
	rows := csv.NewReader(strings.NewReader(strings.Repeat("\n", strings.Count(text[:start], "\n")) + text[start:]))
	rows.Comma = separator
	rows.FieldsPerRecord = -1
	rows.TrimLeadingSpace = separator != '\t'
	return rows, nil
}

type table struct {
	header      *header
	separator   rune
	cpu, memory percentages
	nodes       map[string][]Sample
	lines       map[moment]int
}

type moment struct {
	node    string
	seconds float64
}

func (t *table) addRow(line int, cells []string) (err error) {
	for i := range cells {
		cells[i] = strings.TrimSpace(cells[i])
	}
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	switch {
	case len(cells) == 0:
		return nil
	case t.header == nil:
		t.header, err = parseHeader(cells)
		return err
	case len(cells) > len(t.header.columns):
		return fmt.Errorf("there are %d values for %d columns", len(cells), len(t.header.columns))
	}
	for _, reading := range t.header.readings(cells) {
		if reading.node == "" {
			return fmt.Errorf("%s: is missing from the row %.40q", nodeColumn, cells)
		}
		if err := t.addReading(line, reading); err != nil {
			return err
		}
	}
	return nil
}

func (t *table) addReading(line int, r reading) error {
	if !utf8.ValidString(r.node) {
		return fmt.Errorf("%s: %q is not UTF-8", nodeColumn, r.node)
	}
	if gap.MatchString(r.cpu.text) {
		return nil
	}
	seconds, secondsErr := parseSeconds(r.time, t.separator)
	cpu, cpuErr := t.cpu.share(r.cpu)
	memory, memoryErr := math.NaN(), error(nil)
	if !gap.MatchString(r.memory.text) {
		memory, memoryErr = t.memory.share(r.memory)
	}
	if err := cmp.Or(secondsErr, cpuErr, memoryErr); err != nil {
		return err
	}
	if earlier, seen := t.lines[moment{r.node, seconds}]; seen {
		return fmt.Errorf("node %q at %s is already on line %d", r.node, r.time.text, earlier)
	}
	t.lines[moment{r.node, seconds}] = line
	t.nodes[r.node] = append(t.nodes[r.node], Sample{Seconds: seconds, CPU: cpu, Memory: memory})
	return nil
}

func (t *table) finish(mostCores float64) (Trace, []string, error) {
	load := New(t.nodes)
	// A sample in each second is the only trace in seconds that looks the same, and its column says so.
	if seemToBeDayNumbers(load) && (t.header.timeColumn != secondsColumn || load.UntilChange(0) < 1) {
		const days = "%s: times such as %g look like a spreadsheet's day numbers; save the column as dates, or as seconds from 0"
		return Trace{}, nil, fmt.Errorf(days, t.header.timeColumn, load.Start)
	}
	return load, t.warnings(mostCores), nil
}

// strays are the nodes that have one row where another has many, as a misspelt name does.
func (t *table) strays() (names []string) {
	const many = 3
	most := 0
	for name, samples := range t.nodes {
		most = max(most, len(samples))
		if len(samples) == 1 {
			names = append(names, name)
		}
	}
	if most < many || t.header.nodes != nil {
		return nil
	}
	return slices.Sorted(slices.Values(names))
}

// warnings are no errors, because a cluster can be that idle and a column can be meant to be ignored.
func (t *table) warnings(mostCores float64) (warnings []string) {
	const fractions = "no %s value is much over 1%%; if these are fractions from 0 to 1, multiply them by 100"
	if t.cpu.couldBeOutOf(1) {
		warnings = append(warnings, fmt.Sprintf(fractions, "CPU")+", and if they are cores, divide them by the node's first")
	} else if t.cpu.couldBeOutOf(mostCores) {
		const cores = "no CPU value is over %g, and the largest node has %g cores; they are read as percentages, so convert them if they are cores"
		warnings = append(warnings, fmt.Sprintf(cores, t.cpu.highest, mostCores))
	}
	if t.memory.couldBeOutOf(1) {
		warnings = append(warnings, fmt.Sprintf(fractions, "memory"))
	}
	if strays := t.strays(); strays != nil {
		warnings = append(warnings, fmt.Sprintf("the node %q is in only one row; if it is misspelt there, correct it", strays[0]))
	}
	if column := t.header.misnamedMemory(); column != "" {
		warnings = append(warnings, fmt.Sprintf("the column %q is ignored; if it is memory usage, name it %s", column, memoryColumn))
	}
	return warnings
}
