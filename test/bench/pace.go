package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"slotwise/scoring"
	"slotwise/test/lab"
)

// These are whole periods of a quota.
const paceSettling, paceReading, paceWindow = 400 * time.Millisecond, time.Second, 2 * time.Second

// The levels of knowledge about a node, from most to least.
const eachPod, sumOfRequests, onlyUsage = "eachPod", "sumOfRequests", "onlyUsage"

var levels = []string{eachPod, sumOfRequests, onlyUsage}

// paceResult compares the CPU model with the kernel, for one mix.
type paceResult struct {
	mix
	// Others and NeighbourUsage were read before the TaskManagers started. They are all that the model gets of other work.
	Others         float64   `json:"others"`
	NeighbourUsage []float64 `json:"neighbourUsage,omitempty"`
	// Paces are by TaskManager.
	Paces []paces `json:"paces"`
}

// paces are a TaskManager's CPU over its demand.
type paces struct {
	Measured float64 `json:"measured"`
	// Predicted is by level.
	Predicted map[string]float64 `json:"predicted"`
}

// errorAt is a share of the measured pace, and is above 0 if the model promised too much.
func (p paces) errorAt(level string) float64 { return p.Predicted[level]/p.Measured - 1 }

// paceErrors are over all TaskManagers, without their signs.
type paceErrors struct {
	Worst           float64 `json:"worst"`
	Mean            float64 `json:"mean"`
	AboveTenPercent int     `json:"aboveTenPercent"`
}

func measurePace(ctx context.Context, dir string) error {
	var all []paceResult
	err := lab.Step(fmt.Sprintf("Measuring %d mixes", mixCount), func() error {
		for _, m := range mixes() {
			result, err := measureMix(ctx, m)
			if err != nil {
				return fmt.Errorf("%+v: %w", m, err)
			}
			all = append(all, result)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return errors.Join(save(dir, "pace.json", map[string]any{"mixes": all, "errors": errorsByLevel(all)}), reportPace(os.Stdout, all))
}

func measureMix(ctx context.Context, m mix) (paceResult, error) {
	result := paceResult{mix: m}
	l, err := newLab([]budget{{Cores: m.Cores}})
	if err != nil {
		return result, err
	}
	defer l.Close()
	node := l.Nodes[0]
	if m.OutsidePods > 0 {
		if err := startBurner(ctx, l, lab.Work{Name: "daemon", IsOutsidePods: true}, m.OutsidePods); err != nil {
			return result, err
		}
	}
	if err := startPods(ctx, l, "neighbour", m.Neighbours); err != nil {
		return result, err
	}
	others, usage, err := coresDuring(ctx, node, paceReading)
	if err != nil {
		return result, err
	}
	result.Others = rounded(others)
	for i := range m.Neighbours {
		result.NeighbourUsage = append(result.NeighbourUsage, rounded(usage[fmt.Sprint("neighbour", i)]))
	}
	if err := startPods(ctx, l, "tm", m.TaskManagers); err != nil {
		return result, err
	}
	_, usage, err = coresDuring(ctx, node, paceWindow)
	for i, tm := range m.TaskManagers {
		result.Paces = append(result.Paces, paces{rounded(usage[fmt.Sprint("tm", i)] / tm.Demand), result.predict(i)})
	}
	return result, err
}

func startPods(ctx context.Context, l *lab.Lab, prefix string, loads []load) error {
	for i, pod := range loads {
		work := lab.Work{Name: fmt.Sprint(prefix, i), CPU: lab.CPU{Request: pod.Request, Limit: pod.Limit}}
		if err := startBurner(ctx, l, work, pod.Demand); err != nil {
			return err
		}
	}
	return nil
}

// startBurner returns once the process has begun to burn. One that is starved would take too long to get there, so the
// node is unthrottled until then.
func startBurner(ctx context.Context, l *lab.Lab, work lab.Work, demand float64) error {
	if demand == spinning {
		_, err := l.Nodes[0].Start(work, lab.Spin()...)
		return err
	}
	program, err := os.Executable()
	if err != nil {
		return err
	}
	return l.Unthrottled(func() error {
		process, err := l.Nodes[0].Start(work, program, "-burn", fmt.Sprint(demand))
		if err != nil {
			return err
		}
		return lab.Await(ctx, time.Minute, func() error {
			if log := process.Log(); !strings.Contains(log, burnerIsReady) {
				return fmt.Errorf("%s has not started: %s", work.Name, log)
			}
			return nil
		})
	})
}

// coresDuring reads the CPU of the node and of its pods, once they have settled.
func coresDuring(ctx context.Context, node *lab.Node, window time.Duration) (cores float64, byPod map[string]float64, err error) {
	settlingErr := lab.Sleep(ctx, paceSettling)
	before, beforeErr := node.Usage()
	windowErr := lab.Sleep(ctx, window)
	after, afterErr := node.Usage()
	cores, byPod = after.CoresSince(before)
	return cores, byPod, errors.Join(settlingErr, beforeErr, windowErr, afterErr)
}

func claimOf(pod load, demand float64) scoring.Claim {
	return scoring.Claim{Demand: scoring.Cores(demand), Request: scoring.Cores(pod.Request), Limit: scoring.Cores(pod.Limit)}
}

// predict gives the pace of one TaskManager, by level.
func (r paceResult) predict(index int) map[string]float64 {
	var claims []scoring.Claim
	for _, tm := range r.TaskManagers {
		claims = append(claims, claimOf(tm, tm.Demand))
	}
	measured := scoring.Neighbours{AreMeasured: true}
	for i, neighbour := range r.Neighbours {
		measured.Request += scoring.Cores(neighbour.Request)
		measured.Pods = append(measured.Pods, claimOf(neighbour, r.NeighbourUsage[i]))
	}
	known := map[string]*scoring.Neighbours{eachPod: &measured, sumOfRequests: {Request: measured.Request}, onlyUsage: nil}
	paces := map[string]float64{}
	for level, neighbours := range known {
		shared := scoring.NodeCPU{Allocatable: scoring.Cores(r.Cores), Others: scoring.Cores(r.Others), Neighbours: neighbours}.Share(claims)
		paces[level] = rounded(min(1, 1/shared.Load(index, 0)))
	}
	return paces
}

func errorsByLevel(all []paceResult) map[string]paceErrors {
	byLevel := map[string]paceErrors{}
	for _, level := range levels {
		var sizes []float64
		var misses int
		for _, result := range all {
			for _, p := range result.Paces {
				size := math.Abs(p.errorAt(level))
				sizes = append(sizes, size)
				if size > 0.1 {
					misses++
				}
			}
		}
		byLevel[level] = paceErrors{Worst: rounded(slices.Max(sizes)), Mean: rounded(mean(sizes)), AboveTenPercent: misses}
	}
	return byLevel
}

func reportPace(out io.Writer, all []paceResult) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nMIX\tCORES\tNEIGHBOURS\tOUTSIDE PODS\tTASKMANAGER\tKERNEL\tEACH POD\tSUM OF REQUESTS\tONLY USAGE")
	for number, result := range all {
		for i, p := range result.Paces {
			fmt.Fprintf(table, "%d\t%g\t%s\t%g", number+1, result.Cores, describe(result.Neighbours), result.OutsidePods)
			fmt.Fprintf(table, "\t%s\t%.3f", describe(result.TaskManagers[i:i+1]), p.Measured)
			for _, level := range levels {
				fmt.Fprintf(table, "\t%.3f (%+.0f%%)", p.Predicted[level], 100*p.errorAt(level))
			}
			fmt.Fprintln(table)
		}
	}
	fmt.Fprint(table, "\nA pod is demand/request/limit, in cores, with 0 for none. The last four columns are paces: CPU over demand.\n\n")
	fmt.Fprintln(table, "LEVEL\tWORST ERROR\tMEAN ERROR\tTASKMANAGERS OFF BY OVER 10%")
	byLevel := errorsByLevel(all)
	for _, level := range levels {
		e := byLevel[level]
		fmt.Fprintf(table, "%s\t%.1f%%\t%.1f%%\t%d\n", level, 100*e.Worst, 100*e.Mean, e.AboveTenPercent)
	}
	return table.Flush()
}
