package lab

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// Process is a child that cannot outlive the lab.
type Process struct {
	name, logPath string
	handle        *os.Process
	exited        chan struct{}
}

// Start runs a program, with its output in a log file.
func (l *Lab) Start(name, program string, arguments ...string) (*Process, error) {
	return l.StartCommand(l.Network, name, exec.Command(program, arguments...))
}

// StartCommand is Start for a command with an input, variables or namespaces of its own.
func (l *Lab) StartCommand(network *Network, name string, command *exec.Cmd) (*Process, error) {
	log, err := os.CreateTemp(l.Dir, name+"-*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	command.Dir = l.Dir
	command.Stdout, command.Stderr = log, log
	command.Env = append(ownEnvironment(), command.Env...)
	// In a group of its own, a child does not hear Ctrl-C before the lab has stopped its users.
	command.SysProcAttr = cmp.Or(command.SysProcAttr, &syscall.SysProcAttr{})
	command.SysProcAttr.Setpgid = true
	command.SysProcAttr.Pdeathsig = syscall.SIGKILL
	if err := network.Do(command.Start); err != nil {
		return nil, fmt.Errorf("starting %s: %w", name, err)
	}
	p := &Process{name: name, logPath: log.Name(), handle: command.Process, exited: make(chan struct{})}
	go func() {
		_ = command.Wait() // The log says more than the exit status.
		close(p.exited)
	}()
	l.OnClose(p.Kill)
	return p, nil
}

// Kill is kill -9, and waits.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.exited
}

// Stop asks the process to end, and kills it if it does not.
func (p *Process) Stop() {
	p.Signal(syscall.SIGTERM)
	p.Signal(syscall.SIGCONT)
	select {
	case <-p.exited:
	case <-time.After(15 * time.Second):
		p.Kill()
	}
}

// Signal does nothing to a process that has ended.
func (p *Process) Signal(signal syscall.Signal) { _ = p.handle.Signal(signal) }

// Log is all that the process has printed.
func (p *Process) Log() string {
	log, _ := os.ReadFile(p.logPath)
	return string(log)
}

// LogEnds has the last lines of each process that the lab has started.
func (l *Lab) LogEnds() string {
	var ends strings.Builder
	paths, _ := filepath.Glob(filepath.Join(l.Dir, "*.log"))
	for _, path := range paths {
		if log, _ := os.ReadFile(path); len(log) > 0 {
			fmt.Fprintf(&ends, "the end of %s:\n%s\n", filepath.Base(path), log[max(0, len(log)-2000):])
		}
	}
	return ends.String()
}

// Await waits for the process to be ready, and shows the end of its log if it never is. It is nil for one in a pod.
func (p *Process) Await(ctx context.Context, ready func() error) error {
	const limit = 3 * time.Minute
	if p == nil {
		return Await(ctx, limit, ready)
	}
	err := Await(ctx, limit, func() error {
		if p.hasExited() {
			return permanentError{os.ErrProcessDone}
		}
		return ready()
	})
	if err != nil && ctx.Err() == nil {
		log := p.Log()
		return fmt.Errorf("%s is not ready: %w. The end of its log:\n%s", p.name, err, log[max(0, len(log)-4000):])
	}
	return err
}

func (p *Process) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// CPUSeconds reads the process's CPU clock, since /proc counts only in steps of 10 ms.
func (p *Process) CPUSeconds() (float64, error) {
	const schedulerClock = 2
	var now unix.Timespec
	err := unix.ClockGettime(int32(^p.handle.Pid<<3|schedulerClock), &now)
	return float64(now.Nano()) / 1e9, err
}

// ThreadSeconds adds the CPU time of each living thread whose name has the prefix to byThread.
func ThreadSeconds(pid int, prefix string, byThread map[int]float64) error {
	threads, err := procfs.AllThreads(pid)
	for _, thread := range threads {
		// A thread may end at any moment, and is then left out.
		stat, err := thread.Stat()
		if err != nil || !strings.HasPrefix(stat.Comm, prefix) {
			continue
		}
		if scheduled, err := thread.Schedstat(); err == nil {
			byThread[thread.PID] = time.Duration(scheduled.RunningNanoseconds).Seconds()
		}
	}
	return err
}

func (p *Process) residentBytes() int64 {
	process, err := procfs.NewProc(p.handle.Pid)
	if err != nil {
		return 0
	}
	stat, _ := process.Stat()
	return int64(stat.ResidentMemory())
}

// PeakBytes is the most memory that the process has held.
func (p *Process) PeakBytes() (uint64, error) {
	process, err := procfs.NewProc(p.handle.Pid)
	if err != nil {
		return 0, err
	}
	status, err := process.NewStatus()
	return status.VmHWM, err
}

// Output runs a program to its end, with more variables in its environment. An exit status other
// than 0 is an [*exec.ExitError].
func (l *Lab) Output(ctx context.Context, environment []string, program string, arguments ...string) (string, error) {
	command := exec.CommandContext(ctx, program, arguments...)
	command.Dir = l.Dir
	command.Env = append(ownEnvironment(), environment...)
	var output bytes.Buffer
	command.Stdout, command.Stderr = &output, &output
	err := l.Network.Do(command.Run)
	return output.String(), err
}

// ownEnvironment keeps the user's settings from leading a child to a real database, cluster or proxy.
func ownEnvironment() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(variable), "=")
		return strings.HasSuffix(name, "_PROXY") || slices.ContainsFunc([]string{"SLOTWISE_", "KUBE", "HELM_", "FLINK_", "ETCD_", "PG"},
			func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	})
}
