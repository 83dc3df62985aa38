package lab

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"
)

// Standby is a copy of a Postgres that follows it by asynchronous streaming.
type Standby struct {
	*Postgres
	primary *Postgres
}

// StartStandby starts one, and waits until it follows.
func (p *Postgres) StartStandby(ctx context.Context) (*Standby, error) {
	s := &Standby{Postgres: p.lab.newPostgres("standby"), primary: p}
	output, err := p.lab.Output(ctx, nil, "pg_basebackup", "--host", p.dir, "--port", "5432", "--username", "slotwise",
		"--pgdata", filepath.Join(s.dir, "data"), "--write-recovery-conf", "--checkpoint", "fast", "--no-sync")
	if err != nil {
		return nil, fmt.Errorf("pg_basebackup: %w: %s", err, output)
	}
	if err := p.giveToOwner(ctx, s.dir); err != nil {
		return nil, err
	}
	if err := s.Start(ctx); err != nil {
		return nil, err
	}
	return s, s.awaitTrue(ctx, "EXISTS (SELECT FROM pg_stat_wal_receiver WHERE status = 'streaming')")
}

// Flags give a service both servers. The standby comes first, so that the service has to pass it over.
func (s *Standby) Flags() []string {
	return []string{"--database-url", databaseURL(s.dir, s.primary.dir)}
}

// MakeSynchronous has the primary wait for the standby at each commit, so that a failover loses none.
func (s *Standby) MakeSynchronous(ctx context.Context) error {
	if err := s.primary.Configure(ctx, "synchronous_standby_names", "*"); err != nil {
		return err
	}
	return s.primary.awaitTrue(ctx, "EXISTS (SELECT FROM pg_stat_replication WHERE sync_state = 'sync')")
}

// Promote makes it a primary, and waits until it takes writes.
func (s *Standby) Promote(ctx context.Context) error {
	var promoted bool
	if err := s.Scan(ctx, "SELECT pg_promote()", &promoted); err != nil {
		return err
	}
	if !promoted {
		return errors.New("the standby was not promoted in time")
	}
	return nil
}

func (p *Postgres) awaitTrue(ctx context.Context, condition string) error {
	return Await(ctx, time.Minute, func() error {
		var holds bool
		if err := p.Scan(ctx, "SELECT "+condition, &holds); err != nil {
			return err
		}
		if !holds {
			return fmt.Errorf("on the standby, %s is false", condition)
		}
		return nil
	})
}
