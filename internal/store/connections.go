package store

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	defaultConnections = 10
	connectTimeout     = 3 * time.Second
	// timeoutAmongHosts is short, as a host that has failed must be passed over to reach the next.
	timeoutAmongHosts = time.Second
)

// pools keep each kind of work from taking the connections of another.
type pools struct {
	orderings, general, background, upkeep *pgxpool.Pool
	// areShared is true behind a pooler. Otherwise the connections for orderings keep their settings.
	areShared bool
}

func (p pools) all() []*pgxpool.Pool {
	return []*pgxpool.Pool{p.orderings, p.general, p.background, p.upkeep}
}

func configOf(url string) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, err
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = defaultConnections
	}
	config.AfterConnect = func(_ context.Context, connection *pgx.Conn) error {
		useFastJSON(connection)
		return nil
	}
	server := config.ConnConfig
	isAnotherHost := func(other *pgconn.FallbackConfig) bool { return other.Host != server.Host || other.Port != server.Port }
	if slices.ContainsFunc(server.Fallbacks, isAnotherHost) {
		server.ConnectTimeout = cmp.Or(server.ConnectTimeout, timeoutAmongHosts)
		if server.ValidateConnect == nil {
			server.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
		}
	}
	server.ConnectTimeout = cmp.Or(server.ConnectTimeout, connectTimeout)
	return config, nil
}

// isPooled reports whether a pooler stands between the connection and Postgres. A pooler greets its
// clients with a process id that it has made up.
func isPooled(ctx context.Context, connection *pgx.Conn) (bool, error) {
	var process uint32
	err := connection.QueryRow(ctx, `SELECT pg_backend_pid()`, pgx.QueryExecModeSimpleProtocol).Scan(&process)
	return process != connection.PgConn().PID(), err
}

// openPools shares out the configured number of connections. Upkeep has one more.
func openPools(ctx context.Context, config *pgxpool.Config, areShared bool) (pools, error) {
	var errs []error
	open := func(own *pgxpool.Config, size, keptOpen int32) *pgxpool.Pool {
		own.MaxConns = max(1, size)
		own.MinConns = min(own.MaxConns, max(keptOpen, config.MinConns))
		pool, err := pgxpool.NewWithConfig(ctx, own)
		errs = append(errs, err)
		return pool
	}
	general, background := config.MaxConns*3/10, config.MaxConns/5
	ofOrderings := config.Copy()
	if !areShared {
		ofOrderings.AfterConnect = func(ctx context.Context, connection *pgx.Conn) error {
			_, err := connection.Exec(ctx, `SELECT `+forTheSession(forOrderings))
			return errors.Join(err, config.AfterConnect(ctx, connection))
		}
	}
	opened := pools{
		// Connecting would cost a quiet cluster's next ordering much of the hook's deadline.
		orderings:  open(ofOrderings, config.MaxConns-general-background, 2),
		general:    open(config.Copy(), general, 1),
		background: open(config.Copy(), background, 0),
		upkeep:     open(config.Copy(), 1, 1),
		areShared:  areShared,
	}
	return opened, errors.Join(errs...)
}
