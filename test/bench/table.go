package main

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
)

// table prints aligned columns when it is flushed.
type table struct{ *tabwriter.Writer }

func newTable(out io.Writer) *table {
	fmt.Fprintln(out)
	return &table{tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)}
}

func (t *table) row(cells ...any) {
	var texts []string
	for _, cell := range cells {
		if number, isNumber := cell.(float64); isNumber {
			cell = fmt.Sprintf("%.2f", number)
		}
		texts = append(texts, fmt.Sprint(cell))
	}
	fmt.Fprintln(t, strings.Join(texts, "\t"))
}
