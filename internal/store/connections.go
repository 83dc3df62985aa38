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
	if server.DefaultQueryExecMode == pgx.QueryExecModeCacheStatement {
		// Behind a pooler, a prepared statement would be left on some other client's connection.
		server.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	}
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

// openPools shares out the configured number of connections. Upkeep has one more.
func openPools(ctx context.Context, config *pgxpool.Config) (pools, error) {
	var errs []error
	open := func(size, keptOpen int32) *pgxpool.Pool {
		own := config.Copy()
		own.MaxConns = max(1, size)
		own.MinConns = min(own.MaxConns, max(keptOpen, config.MinConns))
		pool, err := pgxpool.NewWithConfig(ctx, own)
		errs = append(errs, err)
		return pool
	}
	general, background := config.MaxConns*3/10, config.MaxConns/5
	opened := pools{
		// Connecting would cost a quiet cluster's next ordering much of the hook's deadline.
		orderings:  open(config.MaxConns-general-background, 2),
		general:    open(general, 1),
		background: open(background, 0),
		upkeep:     open(1, 1),
	}
	return opened, errors.Join(errs...)
}

// Reconnect gives up the open connections. After a failover they lead to the wrong server.
func (s *Store) Reconnect() {
	for _, pool := range s.pools.all() {
		pool.Reset()
	}
}
