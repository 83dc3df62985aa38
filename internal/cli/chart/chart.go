// Package chart draws groups of horizontal bars as SVG.
package chart

import (
	"bytes"
	_ "embed" // For the template.
	"html/template"
	"math"
	"os"
	"slices"
)

//go:embed chart.svg.tmpl
var svgTemplate string

const labelWidth, barsWidth, rowHeight, groupGap = 130, 460, 20, 34

// Chart has one scale, from 0, for all of its bars.
type Chart struct {
	Title  string
	Groups []Group
}

// Group is bars under a heading.
type Group struct {
	Title string
	Bars  []Bar
}

// Bar has a whisker from Low to High, unless High is 0. A baseline is grey.
type Bar struct {
	Label            string
	Value, Low, High float64
	Baseline         bool
}

// Save writes the chart to a file.
func (c Chart) Save(path string) error {
	maxValue := math.SmallestNonzeroFloat32
	tops := []int{24 + groupGap}
	for i, group := range c.Groups {
		tops = append(tops, tops[i]+rowHeight*len(group.Bars)+groupGap)
		for _, bar := range group.Bars {
			maxValue = max(maxValue, bar.Value, bar.High)
		}
	}
	length := func(value float64) int { return int(math.Round(value / maxValue * barsWidth)) }
	var svg bytes.Buffer
	err := template.Must(template.New("").Funcs(template.FuncMap{
		"length": length,
		"x":      func(values ...float64) int { return labelWidth + length(slices.Max(values)) },
		"top":    func(group int) int { return tops[group] },
		"row":    func(bar int) int { return bar * rowHeight },
	}).Parse(svgTemplate)).Execute(&svg, c)
	if err != nil {
		return err
	}
	return os.WriteFile(path, svg.Bytes(), 0o644)
}
