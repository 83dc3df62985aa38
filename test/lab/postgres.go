package lab

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/jackc/pgx/v5"
	"github.com/prometheus/procfs"

	"slotwise/internal/store/pgtest"
	"slotwise/internal/store/privatepg"
)

// Postgres is a server that outlives the services on it.
type Postgres struct {
	lab       *Lab
	dir       string
	server    *privatepg.Server
	wasKilled bool
}

// StartPostgres starts one with an empty database, for a role that is no superuser.
func (l *Lab) StartPostgres(ctx context.Context) (*Postgres, error) {
	// Under root, a standby or a pooler runs as another user, who must reach the server's socket.
	if err := os.Chmod(l.Dir, 0o711); err != nil {
		return nil, err
	}
	p := l.newPostgres("postgres")
	if err := p.Start(ctx); err != nil {
		return nil, err
	}
	return p, p.Exec(ctx, "CREATE ROLE service LOGIN; GRANT ALL ON SCHEMA public TO service")
}

func (l *Lab) newPostgres(name string) *Postgres {
	p := &Postgres{lab: l, dir: filepath.Join(l.Dir, name)}
	l.OnClose(func() {
		if p.wasKilled {
			_ = p.Start(context.Background()) // Only a new start frees the shared memory of a killed server.
		}
		p.Stop()
	})
	return p
}

// URL is for the role "service". It stays the same over restarts.
func (p *Postgres) URL() string { return databaseURL(p.dir) }

func databaseURL(hosts ...string) string {
	query := url.Values{"host": {strings.Join(hosts, ",")}, "port": {"5432"}, "user": {"service"}, "sslmode": {"disable"}}
	return "postgres:///postgres?" + query.Encode()
}

// Flags make a service use this server.
func (p *Postgres) Flags() []string { return []string{"--database-url", p.URL()} }

// StartPooler starts PgBouncer in transaction mode, and returns the flags that make a service use it.
func (p *Postgres) StartPooler(ctx context.Context) ([]string, error) {
	pooler, err := pgtest.StartPooler(ctx, p.server, p.dir)
	if err != nil {
		return nil, err
	}
	p.lab.OnClose(pooler.Stop)
	return []string{"--database-url", pooler.URLFor(p.URL())}, nil
}

// Start starts it again after Stop or Kill.
func (p *Postgres) Start(ctx context.Context) (err error) {
	p.wasKilled = false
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

// Kill is kill -9 of the server and its children.
func (p *Postgres) Kill() error {
	// Frozen, it starts no new child, and none of them sees another one die.
	if err := p.Signal(syscall.SIGSTOP); err != nil {
		return err
	}
	server, err := p.pid()
	if err != nil {
		return err
	}
	err = errors.Join(signalChildren(server, syscall.SIGKILL), syscall.Kill(server, syscall.SIGKILL))
	p.server.Stop()
	p.server = nil
	p.wasKilled = true
	return err
}

// Signal reaches the server and its children, each of which has a process group of its own.
func (p *Postgres) Signal(signal syscall.Signal) error {
	server, err := p.pid()
	if err != nil {
		return err
	}
	if err := syscall.Kill(server, signal); err != nil {
		return err
	}
	return signalChildren(server, signal)
}

func (p *Postgres) pid() (pid int, err error) {
	file, err := os.ReadFile(filepath.Join(p.dir, "data", "postmaster.pid"))
	if err != nil {
		return 0, err
	}
	_, err = fmt.Sscan(string(file), &pid)
	return pid, err
}

func signalChildren(parent int, signal syscall.Signal) error {
	all, err := procfs.AllProcs()
	for _, process := range all {
		if stat, _ := process.Stat(); stat.PPID == parent {
			_ = syscall.Kill(process.PID, signal) // It may just have ended.
		}
	}
	return err
}

// Connect connects as the superuser.
func (p *Postgres) Connect(ctx context.Context) (*pgx.Conn, error) {
	return pgx.Connect(ctx, p.server.URL("postgres"))
}

// Exec runs statements as the superuser.
func (p *Postgres) Exec(ctx context.Context, statements string) error {
	connection, err := p.Connect(ctx)
	if err != nil {
		return err
	}
	_, err = connection.Exec(ctx, statements)
	return errors.Join(err, connection.Close(ctx))
}

// Scan runs a query as the superuser, and reads its one row.
func (p *Postgres) Scan(ctx context.Context, query string, values ...any) error {
	connection, err := p.Connect(ctx)
	if err != nil {
		return err
	}
	err = connection.QueryRow(ctx, query).Scan(values...)
	return errors.Join(err, connection.Close(ctx))
}

// Configure changes a setting of the server, also for the sessions that are open.
func (p *Postgres) Configure(ctx context.Context, name, value string) error {
	if err := p.Exec(ctx, fmt.Sprintf("ALTER SYSTEM SET %s = '%s'", name, value)); err != nil {
		return err
	}
	return p.Exec(ctx, "SELECT pg_reload_conf()")
}

// giveToOwner makes files belong to the user that the server runs as.
func (p *Postgres) giveToOwner(ctx context.Context, path string) error {
	if output, err := p.lab.Output(ctx, nil, "chown", "--recursive", "--reference", p.dir, path); err != nil {
		return fmt.Errorf("chown: %w: %s", err, output)
	}
	return nil
}
