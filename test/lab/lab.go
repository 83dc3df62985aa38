// Package lab starts a small real cluster on loopback, for the demo, the tests and the benchmark.
// Only its reporter of usage stands in for real parts: the kubelet and node_exporter. It needs Linux.
package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

// The Flink releases that the lab runs. The Makefile installs them.
const (
	OldestFlink = "1.20.5"
	NewestFlink = "2.3.0"
)

// Lab owns processes and servers. They end with Close, and the processes also if this one dies.
type Lab struct {
	// Dir holds the logs and the data, until Close.
	Dir   string
	Nodes []*Node
	// MetricResolution is how often Metrics-Server will read the nodes. It starts as the least that it takes.
	MetricResolution time.Duration
	// UsesProbe gives the probe to the standalone TaskManagers that are started from now on.
	UsesProbe bool
	// Network is where the lab's processes run and its calls are made.
	Network *Network

	project string
	// cgroups is nil unless the nodes are on cgroups.
	cgroups  cgroupFS
	mutex    sync.Mutex
	cleanUps []func()
}

// New starts nodes that need no root, with nothing on them. Their processes are stopped while they are over the budget.
func New(nodes ...NodeSpec) (*Lab, error) { return newLab(nil, nodes) }

// NewOnCgroups starts nodes on which the kernel shares the CPU by requests and limits, as it does
// between pods. Where that is not allowed, the error is [ErrNoCgroups].
func NewOnCgroups(nodes ...NodeSpec) (*Lab, error) { return newLab(cgroupsAt(cgroupMount), nodes) }

func newLab(cgroups cgroupFS, nodes []NodeSpec) (*Lab, error) {
	project, err := findProject()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "slotwise-lab-")
	if err != nil {
		return nil, err
	}
	l := &Lab{Dir: dir, MetricResolution: 10 * time.Second, project: project, cgroups: cgroups}
	l.OnClose(func() { _ = os.RemoveAll(dir) })
	for _, spec := range nodes {
		if _, err := l.AddNode(spec); err != nil {
			l.Close()
			return nil, err
		}
	}
	return l, nil
}

// Close stops all that the lab started, newest first.
func (l *Lab) Close() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for _, cleanUp := range slices.Backward(l.cleanUps) {
		cleanUp()
	}
	l.cleanUps = nil
}

// Path is the path of a file of the project.
func (l *Lab) Path(relative string) string { return filepath.Join(l.project, relative) }

// Binary is the slotwise under test.
func (l *Lab) Binary() string { return l.released("slotwise", "build") }

// released takes a file from the unpacked archive that RELEASE_DIR names, or else from the build.
func (l *Lab) released(name, builtIn string) string {
	return filepath.Join(cmp.Or(os.Getenv("RELEASE_DIR"), l.Path(builtIn)), name)
}

// OnClose adds a step to Close.
func (l *Lab) OnClose(cleanUp func()) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.cleanUps = append(l.cleanUps, cleanUp)
}

// Installed is the path of something that test/install puts into the cache.
func Installed(name string) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	path := filepath.Join(cache, "slotwise", name)
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("run test/install, as the Makefile does: %w", err)
	}
	return path, nil
}

func findProject() (string, error) {
	dir, err := os.Getwd()
	for ; err == nil && dir != "/"; dir = filepath.Dir(dir) {
		if _, missing := os.Stat(filepath.Join(dir, "build", "slotwise")); missing == nil {
			return dir, nil
		}
	}
	return "", errors.Join(errors.New("there is no build/slotwise above the working directory: run make build"), err)
}

// UseOnlyTheQuickCompiler holds for all JVMs that this process starts from now on. On a fraction of a core, the optimising
// compiler works for minutes, and takes more CPU than the differences that are to be shown.
func UseOnlyTheQuickCompiler() error {
	return os.Setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1")
}

// Await retries until check returns nil. If the time runs out, it returns check's last error.
func Await(ctx context.Context, limit time.Duration, check func() error) error {
	for deadline := time.Now().Add(limit); ; {
		err := check()
		if err == nil || errors.As(err, new(permanentError)) {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("after %s: %w", limit, err)
		}
		if err := Sleep(ctx, 200*time.Millisecond); err != nil {
			return err
		}
	}
}

// permanentError marks an error that no retry can cure, so that Await returns it at once.
type permanentError struct{ error }

// Sleep ends early if the context does.
func Sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
