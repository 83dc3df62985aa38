package kubelab

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"slotwise/test/lab"
)

// startJanitor starts the one process that outlives the lab's own, even if that is killed. The nodes die with the lab, and
// their namespaces with them, but cgroups and files would stay.
func startJanitor(l *lab.Lab, dirAndPrefixes []string) error {
	janitor := commandIn(janitorRole, dirAndPrefixes...)
	janitor.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	janitor.Stderr = os.Stderr
	lifeline, err := janitor.StdinPipe()
	if err != nil {
		return err
	}
	if err := janitor.Start(); err != nil {
		return err
	}
	l.OnClose(func() {
		_ = lifeline.Close()
		_ = janitor.Wait() // It has said what went wrong.
	})
	return nil
}

func runJanitor(dirAndPrefixes []string) error {
	_, _ = io.Copy(io.Discard, os.Stdin) // It ends when the lab does.
	// A group can't be removed until its processes have died.
	return lab.Await(context.Background(), time.Minute, func() (err error) {
		for _, prefix := range dirAndPrefixes[1:] {
			groups, _ := filepath.Glob(prefix + "*")
			for _, group := range groups {
				err = errors.Join(err, lab.RemoveCgroup(group))
			}
		}
		return errors.Join(err, os.RemoveAll(dirAndPrefixes[0]))
	})
}
