package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

const smallDiskBytes = 32 << 20

// SmallDisk is a file system in memory that a test can fill.
type SmallDisk struct{ filler string }

// UseSmallDisk puts the tables that a service creates from now on onto one. Only root can mount it:
// for others, the error is [os.ErrPermission].
func (p *Postgres) UseSmallDisk(ctx context.Context) (*SmallDisk, error) {
	dir := filepath.Join(p.lab.Dir, "small-disk")
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, fmt.Sprint("mode=0700,size=", smallDiskBytes)); err != nil {
		return nil, fmt.Errorf("mounting a tmpfs: %w", err)
	}
	p.lab.OnClose(func() {
		p.Stop()
		_ = syscall.Unmount(dir, syscall.MNT_DETACH)
	})
	if err := p.giveToOwner(ctx, dir); err != nil {
		return nil, err
	}
	if err := p.Exec(ctx, fmt.Sprintf("CREATE TABLESPACE small OWNER service LOCATION '%s'", dir)); err != nil {
		return nil, err
	}
	return &SmallDisk{filepath.Join(dir, "filler")}, p.Exec(ctx, "ALTER ROLE service SET default_tablespace = small")
}

// Fill takes all the space that is left.
func (d *SmallDisk) Fill() error {
	err := os.WriteFile(d.filler, make([]byte, smallDiskBytes+1), 0o600)
	if errors.Is(err, syscall.ENOSPC) {
		return nil
	}
	return errors.Join(errors.New("the disk did not fill up"), err)
}

// Free gives back what Fill took.
func (d *SmallDisk) Free() error { return os.Remove(d.filler) }
