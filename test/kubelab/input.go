package kubelab

import (
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"
)

// Input is what a feeder sends.
type Input struct {
	// Rate is the records in a second, by the time since the feeder took up this input.
	Rate func(elapsed time.Duration) float64
	// SkewPercent of the records go to HotAccount.
	SkewPercent, HotAccount int
}

// Steady has one rate for ever.
func Steady(recordsPerSecond float64) Input {
	return Input{Rate: func(time.Duration) float64 { return recordsPerSecond }}
}

// Trace plays the last column of a CSV file with a header in the given time, with its highest value scaled to the peak.
// The last row's rate then stays.
func Trace(path string, length time.Duration, peak float64) (Input, error) {
	file, err := os.Open(path)
	if err != nil {
		return Input{}, err
	}
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	if err != nil || len(rows) < 2 {
		return Input{}, errors.Join(fmt.Errorf("%s must have a header and a row", path), err)
	}
	var values []float64
	for i, row := range rows[1:] {
		value, err := strconv.ParseFloat(row[len(row)-1], 64)
		if err != nil || value < 0 {
			return Input{}, fmt.Errorf("%s: line %d must end in a number that is not negative", path, i+2)
		}
		values = append(values, value)
	}
	highest := slices.Max(values)
	if highest == 0 {
		return Input{}, fmt.Errorf("%s has only zeros", path)
	}
	return Input{Rate: func(elapsed time.Duration) float64 {
		row := int(float64(len(values)) * elapsed.Seconds() / length.Seconds())
		return peak * values[min(row, len(values)-1)] / highest
	}}, nil
}
