package web

import (
	"cmp"
	"slices"
	"strings"
)

// heading is that of a column by which a table can be sorted.
type heading struct {
	Title    string
	IsNumber bool
	// Sorted is a value of aria-sort, and Link the sort that a click asks for.
	Sorted, Link string
}

type column[Row any] struct {
	key, title string
	isNumber   bool
	order      func(a, b Row) int
}

func by[Row any, T cmp.Ordered](key, title string, isNumber bool, value func(Row) T) column[Row] {
	return column[Row]{key, title, isNumber, func(a, b Row) int { return cmp.Compare(value(a), value(b)) }}
}

// sortRows takes a column's key, after a minus for the falling order. Equal rows keep their order.
func sortRows[Row any](rows []Row, sort string, columns []column[Row]) (headings []heading) {
	key, isDescending := strings.CutPrefix(sort, "-")
	for _, c := range columns {
		h := heading{Title: c.title, IsNumber: c.isNumber, Link: c.key}
		switch {
		case c.key == key && isDescending:
			h.Sorted = "descending"
			slices.SortStableFunc(rows, func(a, b Row) int { return c.order(b, a) })
		case c.key == key:
			h.Sorted, h.Link = "ascending", "-"+c.key
			slices.SortStableFunc(rows, c.order)
		case c.isNumber:
			h.Link = "-" + c.key
		}
		headings = append(headings, h)
	}
	return headings
}
