package trace

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	secondsColumn = "seconds"
	nodeColumn    = "node"
	cpuColumn     = "cpu_percent"
	memoryColumn  = "memory_percent"
	// maxSeconds admits Unix time in seconds, and not in milliseconds.
	maxSeconds = 1e10
)

// columnName finds the header, which a title may stand above, and ends in its separator.
var columnName = regexp.MustCompile(`(?im)(^|[,;\t])[\pZ"]*(seconds|node|cpu.percent)[\pZ"]*[,;\t]`)

// Read takes a CSV file with the columns seconds, node, cpu_percent and perhaps memory_percent, in
// any order and among others. An error names the line.
func Read(path string) (Trace, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return Trace{}, errors.Unwrap(err) // The caller names the file.
	}
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(content))
	if err != nil {
		return Trace{}, err
	}
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	found := columnName.FindStringIndex(text)
	if found == nil {
		return Trace{}, errors.New("no line is a header with the columns seconds, node and cpu_percent")
	}
	// What stands above the header becomes empty lines, which keep their numbers.
	above := text[:strings.LastIndex(text[:found[0]], "\n")+1]
	rows := csv.NewReader(strings.NewReader(strings.Repeat("\n", strings.Count(above, "\n")) + text[len(above):]))
	rows.Comma = rune(text[found[1]-1])
	rows.FieldsPerRecord = -1
	rows.TrimLeadingSpace = rows.Comma != '\t'
	t := table{separator: rows.Comma, nodes: map[string][]Sample{}, lines: map[moment]int{}}
	for {
		cells, err := rows.Read()
		switch {
		case errors.Is(err, io.EOF) && len(t.nodes) == 0:
			return Trace{}, errors.New("the file has no rows of seconds, node and cpu_percent")
		case errors.Is(err, io.EOF):
			return New(t.nodes), nil
		case err != nil:
			return Trace{}, err
		}
		line, _ := rows.FieldPos(0)
		if err := t.add(line, cells); err != nil {
			return Trace{}, fmt.Errorf("line %d: %w", line, err)
		}
	}
}

type table struct {
	separator rune
	header    []string
	nodes     map[string][]Sample
	lines     map[moment]int
}

type moment struct {
	node    string
	seconds float64
}

func (t *table) add(line int, cells []string) error {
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
		return t.setHeader(cells)
	case len(cells) > len(t.header):
		return fmt.Errorf("there are %d values for %d columns", len(cells), len(t.header))
	}
	cell := func(column string) string {
		if i := slices.Index(t.header, column); i >= 0 && i < len(cells) {
			return cells[i]
		}
		return ""
	}
	node := cell(nodeColumn)
	if node == "" {
		return fmt.Errorf("%s: is missing from the row %.40q", nodeColumn, cells)
	}
	if !utf8.ValidString(node) {
		return fmt.Errorf("%s: %q is not UTF-8", nodeColumn, node)
	}
	seconds, secondsErr := t.number(secondsColumn, cell(secondsColumn), maxSeconds)
	cpu, cpuErr := t.share(cpuColumn, cell(cpuColumn))
	memory, memoryErr := math.NaN(), error(nil)
	if text := cell(memoryColumn); text != "" {
		memory, memoryErr = t.share(memoryColumn, text)
	}
	if err := cmp.Or(secondsErr, cpuErr, memoryErr); err != nil {
		return err
	}
	if earlier, seen := t.lines[moment{node, seconds}]; seen {
		return fmt.Errorf("node %q at %g seconds is already on line %d", node, seconds, earlier)
	}
	t.lines[moment{node, seconds}] = line
	t.nodes[node] = append(t.nodes[node], Sample{Seconds: seconds, CPU: cpu, Memory: memory})
	return nil
}

func (t *table) setHeader(cells []string) error {
	for _, cell := range cells {
		name := strings.ReplaceAll(strings.ToLower(cell), " ", "_")
		if name != "" && slices.Contains(t.header, name) {
			return fmt.Errorf("the header has the column %q twice", name)
		}
		t.header = append(t.header, name)
	}
	for _, name := range []string{secondsColumn, nodeColumn, cpuColumn} {
		if !slices.Contains(t.header, name) {
			return fmt.Errorf("the header has no column %q, only %.40q", name, cells)
		}
	}
	return nil
}

func (t *table) share(column, text string) (float64, error) {
	percent, err := t.number(column, strings.TrimSpace(strings.TrimSuffix(text, "%")), 100)
	return percent / 100, err
}

// grouped is a number whose mark could be a decimal one, or one between thousands.
var grouped = regexp.MustCompile(`^[1-9]\d{0,2}[.,]\d{3}$`)

// number takes a decimal comma too.
func (t *table) number(column, text string, maxValue float64) (float64, error) {
	// Only a file that is split by commas is sure to mean a point as a decimal point.
	if maxValue >= 1000 && grouped.MatchString(text) && (t.separator != ',' || strings.Contains(text, ",")) {
		return 0, fmt.Errorf("%s: %q could be thousands or a fraction; write it with no separator, or with four decimals", column, text)
	}
	if value, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64); err == nil && value >= 0 && value <= maxValue {
		return value, nil
	}
	return 0, fmt.Errorf("%s: %q is not a number from 0 to %.0f", column, text, maxValue)
}
