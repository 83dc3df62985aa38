package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"slotwise/internal/record"
	"slotwise/test/lab"
)

const (
	churnLength          = 20 * time.Minute
	churnEventsPerSecond = 45
	churnNodeCores       = 0.3
	// With no request, a neighbour could keep a TaskManager from answering at all, and Flink would drop it.
	churnRequest = 0.03
	// The faults cost the job about a third of its time, so it outlasts them with this share of the events.
	churnEventShare = 0.85
	// The job's source stays at the least parallelism.
	leastParallelism, mostParallelism = 3, 6
	churnPatience                     = 4 * time.Minute
)

// churn is one stateful job on a highly available cluster, with the faults that it has met.
type churn struct {
	lab         *lab.Lab
	flink       *lab.Flink
	service     *lab.Service
	config      lab.Config
	job         lab.Job
	parallelism int
	random      *rand.Rand
	injected    map[string]int
	// causes are the injected faults that may restart the job.
	causes []restartCause
	// failures are those that Flink has recorded, under the leaders that are gone.
	failures []lab.Failure
}

func startChurn(ctx context.Context, l *lab.Lab, version string, seed int, length time.Duration) (*churn, error) {
	c := &churn{lab: l, parallelism: leastParallelism, random: rand.New(rand.NewPCG(uint64(seed), 0)), injected: map[string]int{}}
	highAvailability, err := l.StartZooKeeper(ctx)
	if err != nil {
		return nil, err
	}
	l.UsesProbe = true
	c.flink, err = l.NewFlinkWith(version, highAvailability)
	if err != nil {
		return nil, err
	}
	for _, node := range l.Nodes {
		if err := node.SetTaskManagerCPU(lab.CPU{Request: churnRequest}); err != nil {
			return nil, err
		}
	}
	// The service is told only of the first leader, which the first kill takes away for good.
	c.service, err = l.StartService(ctx, l.ExporterFlags(), c.flink.Flags())
	if err != nil {
		return nil, err
	}
	c.config = lab.Adaptive()
	maps.Copy(c.config, c.service.HookConfig())
	c.config["taskmanager.load-balance.mode"] = "SLOTS"
	settings := map[string]any{"moves": "auto", "moveHoldSeconds": lab.ShortHoldSeconds, "moveCooldownSeconds": 15, "movesPerHour": 1000}
	if err := errors.Join(c.service.Set(ctx, settings), c.flink.StartJobManager(ctx, c.config)); err != nil {
		return nil, err
	}
	if err := c.flink.StartStandby(ctx, c.config); err != nil {
		return nil, err
	}
	return c, l.Unthrottled(func() (err error) {
		spec := lab.Tally(churnEventsPerSecond, time.Duration(churnEventShare*float64(length)), c.parallelism)
		c.job, err = c.flink.Submit(ctx, spec.WithCheckpoints())
		if err != nil {
			return err
		}
		if _, err := c.job.AwaitRunning(ctx); err != nil {
			return err
		}
		// With no lower bound, a new leader could start the job in fewer slots, and restart it when the others come.
		return c.job.Rescale(ctx, c.parallelism)
	})
}

type fault struct {
	name   string
	inject func(context.Context) error
}

// disruptions are the faults that also strike in the middle of a move.
func (c *churn) disruptions() []fault {
	return []fault{{"rescale", c.rescale}, {"leader kill", c.killLeader}, {"service kill", c.killService}}
}

// injectFor deals the faults in shuffled rounds, so that a run has as many of each kind.
func (c *churn) injectFor(ctx context.Context, length time.Duration) error {
	deck := append(c.disruptions(), fault{"neighbour", c.addNeighbour}, fault{"drain", c.drain}, fault{"disrupted drain", c.disruptDrain})
	for end := time.Now().Add(length); ; {
		c.random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		for _, next := range deck {
			if time.Now().After(end) {
				return nil
			}
			if err := c.inject(ctx, next); err != nil {
				return err
			}
			if err := lab.Sleep(ctx, time.Duration(c.random.IntN(8000))*time.Millisecond); err != nil {
				return err
			}
		}
	}
}

func (c *churn) inject(ctx context.Context, f fault) error {
	c.injected[f.name]++
	if err := f.inject(ctx); err != nil {
		return fmt.Errorf("%s %d: %w", f.name, c.injected[f.name], err)
	}
	return nil
}

// restarting injects a fault that may restart the job once, and waits until the job runs again.
func (c *churn) restarting(ctx context.Context, inject func() error) error {
	began := time.Now()
	if err := inject(); err != nil {
		return err
	}
	_, err := c.job.AwaitParallelism(ctx, c.parallelism)
	c.causes = append(c.causes, restartCause{from: began, to: time.Now(), most: 1})
	return err
}

func (c *churn) rescale(ctx context.Context) error {
	const choices = mostParallelism - leastParallelism + 1
	c.parallelism = leastParallelism + (c.parallelism-leastParallelism+1+c.random.IntN(choices-1))%choices
	return c.restarting(ctx, func() error {
		// The job's graph can't be read while a move restarts it.
		return lab.Await(ctx, churnPatience, func() error { return c.job.Rescale(ctx, c.parallelism) })
	})
}

func (c *churn) noteFailures(ctx context.Context) error {
	failures, err := c.job.Failures(ctx)
	c.failures = append(c.failures, failures...)
	return err
}

func (c *churn) killLeader(ctx context.Context) error {
	if err := c.noteFailures(ctx); err != nil {
		return err
	}
	err := c.restarting(ctx, func() error {
		killedAt := time.Now()
		// The standby may still show the job as the dead leader did.
		return errors.Join(c.flink.KillLeader(), c.awaitStartAfter(ctx, killedAt.Add(5*time.Second)))
	})
	return errors.Join(err, c.flink.StartStandby(ctx, c.config))
}

func (c *churn) awaitStartAfter(ctx context.Context, moment time.Time) error {
	return lab.Await(ctx, churnPatience, func() error {
		starts, err := c.job.Starts()
		if err == nil && !slices.ContainsFunc(starts, moment.Before) {
			return errors.New("the job has not started again")
		}
		return err
	})
}

func (c *churn) killService(ctx context.Context) error {
	c.service.Kill()
	return errors.Join(lab.Sleep(ctx, time.Duration(c.random.IntN(5000))*time.Millisecond), c.service.Start(ctx))
}

// nodeOfTheJob picks one that runs some of it.
func (c *churn) nodeOfTheJob(ctx context.Context) (*lab.Node, error) {
	first := c.random.IntN(len(c.lab.Nodes))
	placed, err := c.job.AwaitParallelism(ctx, c.parallelism)
	if err != nil {
		return nil, err
	}
	nodes := rotated(c.lab.Nodes, first)
	return nodes[slices.IndexFunc(nodes, func(node *lab.Node) bool { return placed[node.TaskManagerID()] > 0 })], nil
}

func (c *churn) addNeighbour(ctx context.Context) error {
	node, err := c.nodeOfTheJob(ctx)
	if err != nil {
		return err
	}
	neighbour, err := node.StartNeighbour(0.9)
	if err != nil {
		return err
	}
	defer neighbour.Kill()
	return lab.Sleep(ctx, time.Duration(30+c.random.IntN(30))*time.Second)
}

func (c *churn) drain(ctx context.Context) error {
	node, err := c.nodeOfTheJob(ctx)
	if err != nil {
		return err
	}
	return c.finishDrain(ctx, node)
}

// disruptDrain injects another fault when the drain's move has come to a chosen step.
func (c *churn) disruptDrain(ctx context.Context) error {
	step := []record.MoveState{record.MovePreparing, record.MoveRestarting}[c.random.IntN(2)]
	disruption := c.disruptions()[c.random.IntN(len(c.disruptions()))]
	disruption.name += " in a move"
	node, err := c.nodeOfTheJob(ctx)
	if err != nil {
		return err
	}
	began := time.Now()
	if err := c.service.Drain(ctx, node.Name); err != nil {
		return err
	}
	_, err = c.service.AwaitMove(ctx, c.job, func(move record.Move) bool {
		hasPassed := move.State == record.MoveChecking || move.State.HasEnded()
		// A move that was already under way may leave the node first.
		return move.Leaves(node.Name) && move.ChangedAt.After(began) && (move.State == step || hasPassed)
	})
	if err != nil {
		return err
	}
	return errors.Join(c.inject(ctx, disruption), c.finishDrain(ctx, node))
}

// finishDrain holds the drain's exit status against Flink's own account.
func (c *churn) finishDrain(ctx context.Context, node *lab.Node) error {
	if _, err := c.service.DrainAndWait(ctx, node.Name, churnPatience); err != nil {
		return err
	}
	attempts, err := c.job.Attempts(ctx)
	for _, attempt := range attempts {
		if attempt.Status == "RUNNING" && attempt.TaskManagerID == node.TaskManagerID() {
			return fmt.Errorf("the drain of %s exited with 0, and subtask %d runs there", node.Name, attempt.Index)
		}
	}
	return errors.Join(err, c.service.Release(ctx, node.Name))
}
