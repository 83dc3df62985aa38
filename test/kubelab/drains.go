package kubelab

import (
	"context"
	"errors"
	"time"

	"slotwise/test/lab"
)

// HighAvailability lets a job outlast its JobManager.
func HighAvailability() lab.Config {
	return lab.Config{"high-availability.type": "kubernetes", "high-availability.storageDir": "file://" + sharedInPod + "/ha"}
}

// Drain runs kubectl drain as an upgrade would, and then uncordons the node.
func (c *Cluster) Drain(ctx context.Context, node string, flags ...string) (output string, _ error) {
	output, err := c.Kubectl(ctx, append([]string{"drain", node, "--ignore-daemonsets", "--delete-emptydir-data", "--timeout=4m"}, flags...)...)
	return output, errors.Join(err, c.Cordon(ctx, node, false))
}

// Interruption is what a job's source has shown of restarts.
type Interruption struct {
	// Still sums the times of a second or more in which it read nothing.
	Still time.Duration
	// Replayed are the records that it read again.
	Replayed int64
}

// WatchReads follows the source's positions until the context ends.
func (a *Application) WatchReads(ctx context.Context) (seen Interruption, _ error) {
	const lookEvery, leastPause = 10 * time.Millisecond, time.Second
	last, err := a.positions()
	for movedAt := time.Now(); err == nil && lab.Sleep(ctx, lookEvery) == nil; {
		var now []int64
		now, err = a.positions()
		for partition := range now {
			if now[partition] == last[partition] {
				continue
			}
			if pause := time.Since(movedAt); pause >= leastPause {
				seen.Still += pause
			}
			seen.Replayed += max(0, last[partition]-now[partition])
			movedAt = time.Now()
		}
		last = now
	}
	return seen, err
}
