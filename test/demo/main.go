// Demo runs WordCount on three unequal nodes, without and with Slotwise. It then has a job with no spare slot
// diagnosed and rebalanced, and stays up.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"slotwise/test/kubelab"
	"slotwise/test/lab"
)

const (
	parallelism = 6
	lines       = 1_000_000
)

type step struct {
	title string
	work  func() error
}

type demo struct {
	lab     *lab.Lab
	flink   *lab.Flink
	service *lab.Service
}

func main() {
	kubernetes := flag.Bool("kubernetes", false, "as root, show a loan on real kubelets; otherwise read the nodes through a real Metrics-Server")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, *kubernetes)
	interrupted := ctx.Err() != nil
	stop()
	if err != nil && !interrupted {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
	fmt.Println("\nAll has been stopped.")
}

func run(ctx context.Context, kubernetes bool) error {
	if kubernetes {
		err := runOnKubelets(ctx)
		if !errors.Is(err, kubelab.ErrUnsupported) {
			return err
		}
		fmt.Printf("The demo of a loan is left out, as %v.\n", kubelab.ErrUnsupported)
	}
	if err := lab.UseOnlyTheQuickCompiler(); err != nil {
		return err
	}
	l, err := lab.New(
		lab.NodeSpec{Name: "small", Cores: 0.2},
		lab.NodeSpec{Name: "medium", Cores: 0.4},
		lab.NodeSpec{Name: "large", Cores: 1})
	if err != nil {
		return err
	}
	defer l.Close()
	l.UsesProbe = true
	d := &demo{lab: l}
	if err := d.start(ctx, kubernetes); err != nil {
		return err
	}

	// Flink's default packs a job in an order that is luck, so the even spread is the fairer rival.
	even := lab.Config{"taskmanager.load-balance.mode": "SLOTS"}
	without, err := d.measure(ctx, "without the hook", even)
	if err != nil {
		return err
	}
	// The service compares each decision with the JobManager's own mode, so that must be the rival's too.
	hooked := d.service.HookConfig()
	maps.Copy(hooked, even)
	with, err := d.measure(ctx, "with the hook", hooked)
	if err != nil {
		return err
	}

	fmt.Printf("\n%-30s", "Slots on")
	for _, node := range l.Nodes {
		fmt.Printf("%20s", fmt.Sprintf("%s (%.1f cores)", node.Name, node.Cores))
	}
	fmt.Printf("%10s\n%s\n", "Time", strings.Repeat("-", 100))
	d.printRow("Without the hook (even spread)", without)
	d.printRow("With the hook (fsace)", with)
	fmt.Printf("\nWith the hook the job ran %.2f times as fast. That is one run of each.\n", without.Seconds()/with.Seconds())
	if err := d.rebalance(ctx); err != nil {
		return err
	}
	fmt.Printf("\nSlotwise UI: %s\nFlink UI:    %s\nPress Ctrl-C to stop.\n", d.service.URL, d.flink.URL)
	<-ctx.Done()
	return nil
}

func (d *demo) start(ctx context.Context, kubernetes bool) error {
	sources := d.lab.ExporterFlags()
	if kubernetes {
		if err := lab.Step("Starting etcd, kube-apiserver and Metrics-Server", func() error {
			cluster, err := d.lab.StartKubernetes(ctx)
			if err == nil {
				sources = cluster.Flags()
			}
			return err
		}); err != nil {
			return err
		}
	}
	return lab.Step("Starting Postgres, Slotwise, and a TaskManager on each of three nodes", func() (err error) {
		d.flink, err = d.lab.NewFlink(lab.NewestFlink)
		if err != nil {
			return err
		}
		d.service, err = d.lab.StartService(ctx, sources, d.flink.Flags())
		if err != nil {
			return err
		}
		return d.service.Set(ctx, map[string]any{"moveHoldSeconds": lab.ShortHoldSeconds})
	})
}

func (d *demo) measure(ctx context.Context, label string, config lab.Config) (result lab.Result, err error) {
	job := lab.WordCount("STREAMING", lines, parallelism)
	for _, step := range []step{
		{"Starting a Flink " + lab.NewestFlink + " JobManager " + label, func() error { return d.flink.StartJobManager(ctx, config) }},
		{"Warming up the JVMs", func() error { return d.warmUp(ctx, job) }},
		{"Waiting until the readings show the nodes at rest", func() error { return d.service.AwaitRest(ctx) }},
		{"Running WordCount " + label, func() (err error) { result, err = d.flink.Run(ctx, job); return err }},
	} {
		if err := lab.Step(step.title, step.work); err != nil {
			return result, err
		}
	}
	return result, nil
}

// warmUp has the mode off, so that the measured run starts with no credit.
func (d *demo) warmUp(ctx context.Context, job lab.JobSpec) error {
	const runs = 3
	return errors.Join(
		d.service.Set(ctx, map[string]any{"mode": "off"}),
		d.flink.WarmUp(ctx, job, runs),
		d.service.Set(ctx, map[string]any{"mode": "apply"}))
}

func (d *demo) printRow(label string, result lab.Result) {
	fmt.Printf("%-30s", label)
	for _, node := range d.lab.Nodes {
		fmt.Printf("%20d", result.Placement[node.TaskManagerID()])
	}
	fmt.Printf("%8.1f s\n", result.Seconds())
}
