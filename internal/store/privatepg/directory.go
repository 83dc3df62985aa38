package privatepg

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// directory holds the data, the socket and the log.
type directory struct {
	file *os.File
	// owner is who Postgres runs as. It is nil unless we are root, as whom it refuses to run.
	owner *syscall.Credential
}

func claimDirectory(ctx context.Context, path string) (*directory, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, err
	}
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	d := &directory{file: dir}
	// The socket trusts whoever can reach it.
	if err := errors.Join(d.lock(ctx), dir.Chmod(0o700), d.handOver()); err != nil {
		return nil, errors.Join(err, dir.Close())
	}
	return d, nil
}

// lock takes a lock that Postgres inherits. After a kill -9 it is free once Postgres has stopped.
func (d *directory) lock(ctx context.Context) error {
	err := wait.PollUntilContextTimeout(ctx, pollInterval, 10*time.Second, true, func(context.Context) (bool, error) {
		err := syscall.Flock(int(d.file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return false, nil
		}
		return true, err
	})
	if wait.Interrupted(err) {
		return fmt.Errorf("%s is in use by another slotwise or its Postgres", d.file.Name())
	}
	return err
}

func (d *directory) handOver() error {
	if os.Geteuid() != 0 {
		return nil
	}
	info, err := d.file.Stat()
	if err != nil {
		return err
	}
	// Data stays with the user that wrote it, even if a postgres user has appeared since.
	if stat, ok := info.Sys().(*syscall.Stat_t); ok && stat.Uid != 0 {
		d.owner = &syscall.Credential{Uid: stat.Uid, Gid: stat.Gid}
		return nil
	}
	for _, name := range []string{"postgres", "nobody"} {
		if account, err := user.Lookup(name); err == nil {
			uid, badUID := strconv.ParseUint(account.Uid, 10, 32)
			gid, badGID := strconv.ParseUint(account.Gid, 10, 32)
			if err := errors.Join(badUID, badGID); err != nil {
				return err
			}
			d.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
			return d.file.Chown(int(uid), int(gid))
		}
	}
	return errors.New("there is no postgres or nobody user to run Postgres, which refuses root")
}

// command has the directory as descriptor 3. Its own process group keeps Ctrl-C from stopping
// Postgres under requests that are still being answered.
func (d *directory) command(program string, arguments ...string) *exec.Cmd {
	command := exec.Command(program, arguments...)
	command.Dir = "/"
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C"}
	command.ExtraFiles = []*os.File{d.file}
	command.SysProcAttr = &syscall.SysProcAttr{Credential: d.owner, Setpgid: true}
	stopWithParent(command.SysProcAttr)
	return command
}
