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
)

// home is the directory of the data, the socket and the log.
type home struct {
	dir *os.File
	// owner is who Postgres runs as. It is nil unless we are root, as whom it refuses to run.
	owner *syscall.Credential
}

func claimHome(ctx context.Context, path string) (*home, error) {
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
	h := &home{dir: dir}
	// The socket trusts whoever can reach it.
	if err := errors.Join(h.lock(ctx), dir.Chmod(0o700), h.handOver()); err != nil {
		return nil, errors.Join(err, dir.Close())
	}
	return h, nil
}

// lock takes a lock that Postgres inherits. After a kill -9 it is free once Postgres has stopped.
func (h *home) lock(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	for {
		err := syscall.Flock(int(h.dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return err
		}
		select {
		case <-time.After(pollInterval):
		case <-ctx.Done():
			return fmt.Errorf("%s is in use by another slotwise or its Postgres", h.dir.Name())
		}
	}
}

func (h *home) handOver() error {
	if os.Geteuid() != 0 {
		return nil
	}
	info, err := h.dir.Stat()
	if err != nil {
		return err
	}
	// Data stays with the user that wrote it, even if a postgres user has appeared since.
	if stat, ok := info.Sys().(*syscall.Stat_t); ok && stat.Uid != 0 {
		h.owner = &syscall.Credential{Uid: stat.Uid, Gid: stat.Gid}
		return nil
	}
	for _, name := range []string{"postgres", "nobody"} {
		if account, err := user.Lookup(name); err == nil {
			uid, badUID := strconv.ParseUint(account.Uid, 10, 32)
			gid, badGID := strconv.ParseUint(account.Gid, 10, 32)
			if err := errors.Join(badUID, badGID); err != nil {
				return err
			}
			h.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
			return h.dir.Chown(int(uid), int(gid))
		}
	}
	return errors.New("there is no postgres or nobody user to run Postgres, which refuses root")
}

// command has the directory as descriptor 3. Its own process group keeps Ctrl-C from stopping
// Postgres under requests that are still being answered.
func (h *home) command(program string, arguments ...string) *exec.Cmd {
	command := exec.Command(program, arguments...)
	command.Dir = "/"
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C"}
	command.ExtraFiles = []*os.File{h.dir}
	command.SysProcAttr = &syscall.SysProcAttr{Credential: h.owner, Setpgid: true}
	stopWithParent(command.SysProcAttr)
	return command
}
