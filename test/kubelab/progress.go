package kubelab

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"slotwise/test/lab"
)

// positionsFile has a number for each partition, which Positions.java keeps at the offset of the next record to read.
const positionsFile = "positions"

// Progress is the truth about one moment. It rests on no metric of Flink's, so reading it costs the job nothing.
type Progress struct {
	At time.Time
	// Stored is what the broker has, and Read is what the source has passed on.
	Stored, Read int64
}

// Lag is in records.
func (p Progress) Lag() int64 { return max(0, p.Stored-p.Read) }

// RateSince is the records that the job read in a second.
func (p Progress) RateSince(earlier Progress) float64 {
	return float64(p.Read-earlier.Read) / p.At.Sub(earlier.At).Seconds()
}

// Progress asks the broker, and reads the source's positions.
func (a *Application) Progress(ctx context.Context) (Progress, error) {
	stored, err := a.stored(ctx)
	positions, readErr := a.positions()
	progress := Progress{At: time.Now(), Stored: stored}
	for _, position := range positions {
		progress.Read += position
	}
	return progress, errors.Join(err, readErr)
}

// positions are by partition.
func (a *Application) positions() (positions []int64, _ error) {
	content, err := os.ReadFile(filepath.Join(a.dir, positionsFile))
	for position := range slices.Chunk(content, 8) {
		positions = append(positions, int64(binary.BigEndian.Uint64(position)))
	}
	return positions, err
}

// AwaitProgress waits until it passes the check.
func (a *Application) AwaitProgress(ctx context.Context, passes func(Progress) bool) error {
	return lab.Await(ctx, 5*time.Minute, func() error {
		progress, err := a.Progress(ctx)
		if err == nil && !passes(progress) {
			return fmt.Errorf("the job has read %d of %d records", progress.Read, progress.Stored)
		}
		return err
	})
}

// AwaitLevel waits until less than a second of the present input is left to read.
func (a *Application) AwaitLevel(ctx context.Context) error {
	return a.AwaitProgress(ctx, func(now Progress) bool { return float64(now.Lag()) <= a.rateAt(now.At) })
}

// FollowProgress looks four times in a second.
func (a *Application) FollowProgress(ctx context.Context, length time.Duration, see func(Progress)) error {
	for end := time.Now().Add(length); time.Now().Before(end); {
		now, err := a.Progress(ctx)
		if err != nil {
			return err
		}
		see(now)
		if err := lab.Sleep(ctx, min(250*time.Millisecond, time.Until(end))); err != nil {
			return err
		}
	}
	return nil
}

// CheckCounts ends the input, and waits until the job's output adds up to exactly what was sent.
func (a *Application) CheckCounts(ctx context.Context) error {
	sent, endErr := a.end(ctx)
	output, err := a.cluster.kafka.connect(ctx, kgo.ConsumeTopics(a.outputTopic()))
	if err := errors.Join(endErr, err); err != nil {
		return err
	}
	type window struct {
		Region    int
		WindowEnd int64
	}
	// After a restart the sink repeats some windows, and the last word counts.
	windows := map[window]totals{}
	return lab.Await(ctx, 3*time.Minute, func() (err error) {
		briefly, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		output.PollFetches(briefly).EachRecord(func(record *kgo.Record) {
			var result struct {
				window
				totals
			}
			err = errors.Join(err, json.Unmarshal(record.Value, &result))
			windows[result.window] = result.totals
		})
		var counted totals
		for _, one := range windows {
			counted.Orders += one.Orders
			counted.Seen += one.Seen
		}
		if counted != sent {
			return errors.Join(err, fmt.Errorf("the job has counted %+v, and the feeder %+v", counted, sent))
		}
		return err
	})
}
