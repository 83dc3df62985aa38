// Package calibrate times fixed pieces of work, to compare the speed of nodes' cores.
package calibrate

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// Timing is a workload's mean time.
type Timing struct {
	Workload string  `json:"workload"`
	Seconds  float64 `json:"seconds"`
}

// Result has the sum of the timings in Seconds.
type Result struct {
	Timings []Timing `json:"timings"`
	Seconds float64  `json:"seconds"`
}

// Steps is how often Measure calls back for so many runs.
func Steps(runs int) int { return runs * len(workloads) }

// Measure counts the CPU time of one thread, so that a node's load or a CPU limit hardly changes
// the result.
func Measure(ctx context.Context, runs int, stepped func()) (Result, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var result Result
	for _, w := range workloads {
		work := w.prepare()
		began, err := threadTime()
		for range runs {
			if err != nil || ctx.Err() != nil {
				return Result{}, errors.Join(err, ctx.Err())
			}
			if !work() {
				return Result{}, fmt.Errorf("%s gave the wrong answer", w.name)
			}
			stepped()
		}
		ended, err := threadTime()
		if err != nil {
			return Result{}, err
		}
		mean := (ended - began).Seconds() / float64(runs)
		result.Timings = append(result.Timings, Timing{Workload: w.name, Seconds: mean})
		result.Seconds += mean
	}
	return result, nil
}

func threadTime() (time.Duration, error) {
	var now unix.Timespec
	err := unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &now)
	return time.Duration(now.Nano()), err
}
