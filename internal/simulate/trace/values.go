package trace

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/araddon/dateparse"
)

const (
	// maxSeconds admits Unix time in seconds. Unix time in milliseconds is far above it.
	maxSeconds = 1e10
	// Percentages that come from counters overshoot a little at both ends. These bounds tell that from a wrong unit.
	minPercent, maxPercent = -1, 105
)

var (
	// grouped is a number whose mark could be a decimal one, or one between thousands.
	grouped = regexp.MustCompile(`^[1-9]\d{0,2}[.,]\d{3}$`)
)

// parseNumber takes a decimal comma too.
func parseNumber(text string) (float64, error) {
	return strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
}

// parseSeconds reads a cell of the time column, in a file with that separator.
func parseSeconds(c cell, separator rune) (float64, error) {
	// Only a file that is split by commas is sure to mean a point as a decimal point.
	if grouped.MatchString(c.text) && (separator != ',' || strings.Contains(c.text, ",")) {
		return 0, fmt.Errorf("%s: %q could be thousands or a fraction; write it with no separator, or with four decimals", c.column, c.text)
	}
	number, err := parseNumber(c.text)
	switch {
	case err == nil && number >= 0 && number <= maxSeconds:
		return number, nil
	case c.column == secondsColumn:
		return 0, fmt.Errorf("%s: %q is not a number from 0 to %.0f; for dates or milliseconds, name the column time",
			c.column, c.text, maxSeconds)
	case err == nil && number > maxSeconds && number <= maxSeconds*1000:
		return number / 1000, nil
	}
	if err == nil {
		return 0, fmt.Errorf("%s: %q is not Unix time in seconds or milliseconds", c.column, c.text)
	}
	return parseDate(c)
}

func parseDate(c cell) (float64, error) {
	date, err := dateparse.ParseStrict(c.text)
	zone, offset := date.Zone()
	switch {
	case errors.Is(err, dateparse.ErrAmbiguousMMDD):
		return 0, fmt.Errorf("%s: %q could have the day or the month first; write the year first, or the month's name", c.column, c.text)
	case err != nil || date.Year() == 0:
		return 0, fmt.Errorf("%s: %q is neither a date such as 2025-03-31 14:00:00, nor Unix time in seconds or milliseconds", c.column, c.text)
	case offset == 0 && !slices.Contains([]string{"", "UTC", "GMT"}, zone):
		return 0, fmt.Errorf("%s: the zone in %q could be one of several; write its offset, such as +02:00", c.column, c.text)
	}
	return float64(date.UnixMilli()) / 1000, nil
}

// seemToBeDayNumbers reports whether the times all lie where a spreadsheet has the years 1990 to 2100, and are too close to be seconds.
func seemToBeDayNumbers(load Trace) bool {
	const firstDay, lastDay = 32_874, 73_051
	return load.Start >= firstDay && load.Start+load.Span() <= lastDay && load.UntilChange(0) <= 1
}

// percentages reads those of one resource, and remembers enough to doubt their unit.
type percentages struct {
	highest        float64
	hasPercentSign bool
}

func (p *percentages) share(c cell) (float64, error) {
	text, hasPercentSign := strings.CutSuffix(c.text, "%")
	percent, err := parseNumber(strings.TrimSpace(text))
	isInRange := percent > minPercent && percent <= maxPercent
	if err != nil || !isInRange {
		return 0, fmt.Errorf("%s: %q is not a number from 0 to 100", c.column, c.text)
	}
	p.highest = max(p.highest, percent)
	p.hasPercentSign = p.hasPercentSign || hasPercentSign
	return min(max(percent, 0), 100) / 100, nil
}

// couldBeOutOf reports whether the values have no percent sign, and all lie within another whole than 100.
func (p *percentages) couldBeOutOf(whole float64) bool {
	return !p.hasPercentSign && p.highest > 0 && p.highest <= whole*maxPercent/100
}
