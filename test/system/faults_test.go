package system

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"slotwise/internal/fleet"
	"slotwise/internal/record"
	"slotwise/internal/settings"
	"slotwise/test/lab"
)

// startReplicas starts them all at once on an empty database.
func startReplicas(t *testing.T, count int, flags ...string) (*lab.Lab, *lab.Postgres, []*lab.Service) {
	l := lab.ForTest(t, papersNodes()...)
	postgres, err := l.StartPostgres(t.Context())
	require.NoError(t, err)
	replicas := make([]*lab.Service, count)
	var starting errgroup.Group
	for i := range replicas {
		starting.Go(func() (err error) {
			replicas[i], err = l.StartService(t.Context(), l.ExporterFlags(), postgres.Flags(), flags)
			return err
		})
	}
	require.NoError(t, starting.Wait())
	unguarded(t, replicas[0])
	return l, postgres, replicas
}

func isAnswered(call lab.Call) bool {
	return call.Err == nil && call.Answer.Apply && !call.Answer.Degraded
}
func isDegraded(call lab.Call) bool {
	return call.Err == nil && call.Answer.Apply && call.Answer.Degraded
}

// requireStored returns the decisions, oldest first.
func requireStored(t *testing.T, service *lab.Service, calls []lab.Call) []record.Summary {
	stored, err := service.Decisions(t.Context())
	require.NoError(t, err)
	require.Len(t, stored, len(calls))
	for _, call := range calls {
		require.NoError(t, call.Err)
		i := slices.IndexFunc(stored, func(d record.Summary) bool { return d.RequestID == call.Request.RequestID })
		require.Equal(t, call.Answer, stored[i].Answer)
	}
	slices.Reverse(stored)
	return stored
}

func TestReplicasGiveOneSequenceThroughKillsAndShutdowns(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	l, _, replicas := startReplicas(t, 3)
	traffic := l.StartTraffic(l.OneSlot, replicas...)
	for round := range 3 {
		require.NoError(t, traffic.Await(ctx, isAnswered))
		require.NoError(t, replicas[0].Set(ctx, map[string]any{"movesPerHour": round}))
		replicas[0].Kill()
		var current settings.Settings
		require.NoError(t, replicas[1].Call(ctx, http.MethodGet, "/api/v1/settings", nil, &current))
		require.Equal(t, round, current.MovesPerHour)
		require.NoError(t, replicas[0].Start(ctx))
	}
	replicas[2].Stop()
	require.NotContains(t, replicas[2].Log(), "ERROR")

	calls := traffic.Stop()
	for i, call := range calls {
		again, err := replicas[1].Order(ctx, call.Request)
		require.NoError(t, err)
		if call.Err == nil {
			require.Equal(t, call.Answer, again)
		}
		calls[i].Answer, calls[i].Err = again, nil
	}
	// A replica that has just started declines until it has readings, which charges nothing.
	applied := slices.DeleteFunc(requireStored(t, replicas[1], calls), func(d record.Summary) bool { return !d.Apply })
	require.Greater(t, len(applied), 15)
	for i, d := range applied {
		require.Equal(t, "tm-"+strings.Fields("s1 s3 s1 s2 s1 s3")[i%6], d.Jobs[0].Order[0], "decision %d", i)
	}
}

func TestOrderingsGoOnWithoutPostgres(t *testing.T) {
	ctx := t.Context()
	l, postgres, replicas := startReplicas(t, 1, "--database-deadline", "60ms")
	service := replicas[0]
	require.NoError(t, service.Set(ctx, map[string]any{"policy": "headroom"}))
	traffic := l.StartTraffic(l.OneSlot, service)
	for name, fault := range map[string]struct{ begin, end func() error }{
		"stopped": {func() error { postgres.Stop(); return nil }, func() error { return postgres.Start(ctx) }},
		"frozen":  {func() error { return postgres.Signal(syscall.SIGSTOP) }, func() error { return postgres.Signal(syscall.SIGCONT) }},
		"out of connections": {
			func() error {
				return errors.Join(
					postgres.Exec(ctx, "ALTER ROLE service CONNECTION LIMIT 0"),
					postgres.Exec(ctx, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'service'"))
			},
			func() error { return postgres.Exec(ctx, "ALTER ROLE service CONNECTION LIMIT -1") },
		},
	} {
		t.Run(name, func(t *testing.T) {
			require.NoError(t, traffic.Await(ctx, isAnswered))
			require.NoError(t, fault.begin())
			require.NoError(t, traffic.Await(ctx, isDegraded))
			require.ErrorContains(t, service.Set(ctx, map[string]any{"policy": "pso"}), "503")
			diagnosis, err := l.Output(ctx, nil, l.Binary(), "doctor", "--server", service.URL)
			require.Error(t, err)
			require.Regexp(t, `Postgres +failed`, diagnosis)
			require.NoError(t, fault.end())
			require.NoError(t, traffic.Await(ctx, isAnswered))
		})
	}
	calls := traffic.Stop()
	service.Stop() // On its way out it stores any decisions that are still queued.
	require.NoError(t, service.Start(ctx))
	for _, d := range requireStored(t, service, calls) {
		require.Equal(t, "headroom", d.Policy)
	}
}

func TestAHungJobManagerDelaysNoOtherPoll(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	l := lab.ForTest(t)
	flags := []string{"--poll-timeout", "10m"}
	clusters := map[string]*lab.Flink{}
	for _, name := range []string{"hung", "well"} {
		flink, err := l.NewFlink(lab.NewestFlink)
		require.NoError(t, err)
		require.NoError(t, flink.StartJobManager(ctx, nil))
		flags = append(flags, "--flink", name+"="+flink.URL)
		clusters[name] = flink
	}
	_, err := l.AddNode(lab.NodeSpec{Name: "a", Cores: 1})
	require.NoError(t, err)
	service, err := l.StartService(ctx, l.ExporterFlags(), flags)
	require.NoError(t, err)
	traffic := l.StartTraffic(l.OneSlot, service)
	awaitPolls := func(name string, count int) {
		for range count {
			since := time.Now()
			require.NoError(t, lab.Await(ctx, time.Minute, func() error {
				var list struct{ Sources []fleet.SourceStatus }
				require.NoError(t, service.Call(ctx, http.MethodGet, "/api/v1/sources", nil, &list))
				isPolled := func(s fleet.SourceStatus) bool { return s.Name == name && s.SucceededAt.After(since) }
				if !slices.ContainsFunc(list.Sources, isPolled) {
					return fmt.Errorf("the sources are %+v", list.Sources)
				}
				return nil
			}))
		}
	}
	// With a timeout of ten minutes, a poll that waited for the hung one would never come.
	clusters["hung"].JobManager.Signal(syscall.SIGSTOP)
	awaitPolls("well", 3)
	clusters["hung"].JobManager.Kill()
	awaitPolls("well", 2)
	require.NoError(t, clusters["hung"].StartJobManager(ctx, nil))
	awaitPolls("hung", 1)
	for _, call := range traffic.Stop() {
		require.True(t, isAnswered(call), "%+v", call)
	}
}
