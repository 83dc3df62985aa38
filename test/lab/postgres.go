package lab

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"syscall"

	"github.com/jackc/pgx/v5"
	"github.com/prometheus/procfs"

	"slotwise/internal/store/privatepg"
)

// Postgres is a server that outlives the services on it.
type Postgres struct {
	dir    string
	server *privatepg.Server
}

// StartPostgres starts one with an empty database, for a role that is no superuser.
func (l *Lab) StartPostgres(ctx context.Context) (*Postgres, error) {
	p := &Postgres{dir: filepath.Join(l.Dir, "postgres")}
	l.onClose(p.Stop)
	if err := p.Start(ctx); err != nil {
		return nil, err
	}
	return p, p.Exec(ctx, "CREATE ROLE service LOGIN; GRANT ALL ON SCHEMA public TO service")
}

// URL is for the role "service". It stays the same over restarts.
func (p *Postgres) URL() string {
	return "postgres:///postgres?" + url.Values{"host": {p.dir}, "port": {"5432"}, "user": {"service"}, "sslmode": {"disable"}}.Encode()
}

// Flags make a service use this server.
func (p *Postgres) Flags() []string { return []string{"--database-url", p.URL()} }

// Start starts it again after Stop.
func (p *Postgres) Start(ctx context.Context) (err error) {
	p.server, err = privatepg.Start(ctx, p.dir)
	return err
}

// Stop shuts it down, frozen or not.
func (p *Postgres) Stop() {
	if p.server != nil {
		_ = p.Signal(syscall.SIGCONT)
		p.server.Stop()
		p.server = nil
	}
}

// Exec runs statements as the superuser.
func (p *Postgres) Exec(ctx context.Context, statements string) error {
	connection, err := pgx.Connect(ctx, p.server.URL("postgres"))
	if err != nil {
		return err
	}
	_, err = connection.Exec(ctx, statements)
	return errors.Join(err, connection.Close(ctx))
}

// Signal reaches the server and its children, each of which has a process group of its own.
func (p *Postgres) Signal(signal syscall.Signal) error {
	var server int
	file, err := os.ReadFile(filepath.Join(p.dir, "data", "postmaster.pid"))
	if err != nil {
		return err
	}
	if _, err := fmt.Sscan(string(file), &server); err != nil {
		return err
	}
	if err := syscall.Kill(server, signal); err != nil {
		return err
	}
	all, err := procfs.AllProcs()
	for _, process := range all {
		if stat, _ := process.Stat(); stat.PPID == server {
			_ = syscall.Kill(process.PID, signal) // It may just have ended.
		}
	}
	return err
}
