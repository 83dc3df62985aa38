package lab

import (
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
	log, err := os.CreateTemp(l.Dir, name+"-*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	command := exec.Command(program, arguments...)
	command.Dir = l.Dir
	command.Stdout, command.Stderr = log, log
	command.Env = ownEnvironment()
	// In a group of its own, a child does not hear Ctrl-C before the lab has stopped its users.
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	if err := command.Start(); err != nil {
		return nil, fmt.Errorf("starting %s: %w", name, err)
	}
	p := &Process{name: name, logPath: log.Name(), handle: command.Process, exited: make(chan struct{})}
	go func() {
		_ = command.Wait() // The log says more than the exit status.
		close(p.exited)
	}()
	l.onClose(p.Kill)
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

// logEnds has the last lines of each process that the lab has started.
func (l *Lab) logEnds() string {
	var ends strings.Builder
	paths, _ := filepath.Glob(filepath.Join(l.Dir, "*.log"))
	for _, path := range paths {
		if log, _ := os.ReadFile(path); len(log) > 0 {
			fmt.Fprintf(&ends, "the end of %s:\n%s\n", filepath.Base(path), log[max(0, len(log)-2000):])
		}
	}
	return ends.String()
}

// await waits for the process to be ready, and shows the end of its log if it never is.
func (p *Process) await(ctx context.Context, ready func() error) error {
	err := Await(ctx, 3*time.Minute, func() error {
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

// threadSeconds adds the CPU time of each living thread whose name has the prefix to byThread.
func (p *Process) threadSeconds(prefix string, byThread map[int]float64) error {
	threads, err := procfs.AllThreads(p.handle.Pid)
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
	output, err := command.CombinedOutput()
	return string(output), err
}

// ownEnvironment keeps the user's settings from leading a child to a real database, cluster or proxy.
func ownEnvironment() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(variable), "=")
		return strings.HasSuffix(name, "_PROXY") || slices.ContainsFunc([]string{"SLOTWISE_", "KUBE", "HELM_", "FLINK_", "ETCD_", "PG"},
			func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	})
}
