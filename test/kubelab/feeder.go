package kubelab

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"slotwise/test/lab"
)

// Accounts is how many keys the job has. The feeder sends each of them once before it picks them at random.
const Accounts = 50_000

const usualPartitions = 8

// totals are what the job's windows must add up to. Seen sums, over all records, how many records the account had by then.
// So a record that is lost or counted twice in either kind of state changes one of them.
type totals struct{ Orders, Seen int64 }

// Feeder sends orders to a topic, and counts them.
type Feeder struct {
	client     *kgo.Client
	topic      string
	partitions int
	stop       func()

	mutex     sync.Mutex
	input     Input
	since     time.Time
	random    *rand.Rand
	byAccount [Accounts]int64
	sent      totals
	failure   error
}

func (k *kafka) startFeeder(ctx context.Context, topic string, partitions int) (*Feeder, error) {
	client, err := k.connect(ctx, kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(100*time.Millisecond),
		kgo.MaxBufferedRecords(200_000), kgo.DefaultProduceTopic(topic))
	if err != nil {
		return nil, err
	}
	f := &Feeder{client: client, topic: topic, partitions: partitions, input: Steady(0), random: rand.New(rand.NewPCG(1, 2))}
	feeding, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { f.feed(feeding) })
	f.stop = func() {
		cancel()
		running.Wait()
	}
	k.lab.OnClose(f.stop)
	_, err = kadm.NewClient(client).CreateTopic(ctx, int32(partitions), 1, nil, topic)
	return f, err
}

// Follow replaces the input.
func (f *Feeder) Follow(input Input) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.input, f.since = input, time.Now()
}

func (f *Feeder) rateAt(moment time.Time) float64 {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return f.input.Rate(max(0, moment.Sub(f.since)))
}

// feed makes up for a late tick, so that a busy machine does not lower the rate.
func (f *Feeder) feed(ctx context.Context) {
	var owed float64
	for last := time.Now(); lab.Sleep(ctx, 50*time.Millisecond) == nil; {
		now := time.Now()
		f.mutex.Lock()
		input, elapsed := f.input, now.Sub(f.since)
		f.mutex.Unlock()
		owed += input.Rate(max(0, elapsed)) * now.Sub(last).Seconds()
		last = now
		for ; owed >= 1; owed-- {
			f.sendOrder(now, input)
		}
	}
}

// sendHistory spreads records over the last six hours. It comes before any input.
func (f *Feeder) sendHistory(ctx context.Context, records int) error {
	const length = 6 * time.Hour
	began := time.Now().Add(-length)
	for i := range records {
		f.sendOrder(began.Add(length/time.Duration(records)*time.Duration(i)), Input{})
	}
	return f.client.Flush(ctx)
}

func (f *Feeder) sendOrder(at time.Time, input Input) {
	account := f.random.IntN(Accounts)
	switch {
	case f.sent.Orders < Accounts:
		account = int(f.sent.Orders)
	case f.random.IntN(100) < input.SkewPercent:
		account = input.HotAccount
	}
	f.send(int(f.sent.Orders)%f.partitions, account, at)
	f.byAccount[account]++
	f.sent.Orders++
	f.sent.Seen += f.byAccount[account]
}

func (f *Feeder) send(partition, account int, at time.Time) {
	value := fmt.Appendf(nil, `{"account":%d,"item":"item-%d","cents":%d,"currency":"EUR","channel":"web"}`,
		account, f.random.IntN(10_000), f.random.IntN(100_000))
	f.client.Produce(context.Background(), &kgo.Record{Partition: int32(partition), Timestamp: at, Value: value}, func(_ *kgo.Record, err error) {
		if err != nil {
			f.mutex.Lock()
			defer f.mutex.Unlock()
			f.failure = err
		}
	})
}

// end closes the job's open windows, by a record from the future in each partition.
func (f *Feeder) end(ctx context.Context) (totals, error) {
	f.stop()
	for partition := range f.partitions {
		f.send(partition, Accounts, time.Now().Add(30*time.Minute))
	}
	err := f.client.Flush(ctx)
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return f.sent, errors.Join(err, f.failure)
}

// stored is how many records the broker has.
func (f *Feeder) stored(ctx context.Context) (records int64, _ error) {
	ends, err := kadm.NewClient(f.client).ListEndOffsets(ctx, f.topic)
	ends.Each(func(end kadm.ListedOffset) { records += end.Offset })
	return records, errors.Join(err, ends.Error())
}
