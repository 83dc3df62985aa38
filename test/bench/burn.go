package main

import (
	"fmt"
	"time"

	"golang.org/x/sys/unix"
)

const burnerIsReady = "burning"

// burn wants this many cores, up to one, until it is killed. Like a stream with a backlog, it makes
// up for the time that it was held back, though only for the last moments.
func burn(cores float64) {
	const maxBacklog, pause = 300 * time.Millisecond, 5 * time.Millisecond
	fmt.Println(burnerIsReady)
	var owed float64
	last, used := time.Now(), ownCPUSeconds()
	for {
		now, usedNow := time.Now(), ownCPUSeconds()
		owed = min(owed+cores*now.Sub(last).Seconds()-(usedNow-used), cores*maxBacklog.Seconds())
		last, used = now, usedNow
		if owed < 0 {
			time.Sleep(pause)
		}
	}
}

func ownCPUSeconds() float64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &now) // Linux always has this clock.
	return float64(now.Nano()) / 1e9
}
