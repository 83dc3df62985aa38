package e2e

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-resty/resty/v2"
	"github.com/stretchr/testify/require"
	admission "k8s.io/api/admission/v1"

	"slotwise/internal/record"
	"slotwise/test/lab"
)

const heldBySlotwise = "Slotwise is "

// evictionRig is a session cluster under a real apiserver. Its first job has slow snapshots, so that a move can be caught under way.
type evictionRig struct {
	lab        *lab.Lab
	kubernetes *lab.Kubernetes
	webhook    lab.Webhook
	service    *lab.Service
	flink      *lab.Flink
	job        lab.Job
}

func TestEvictionsOnTheRealAPIServer(t *testing.T) {
	r := startEvictionRig(t)
	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"an uncordon in mid-move", r.testUncordon},
		{"a dry run, a forged review, a budget that refuses, and no cordon", r.testNoHold},
		{"a hung hook", r.testHungHook},
		{"a killed replica", r.testKilledReplica},
		{"five jobs on one node, and two nodes at once", r.testSessionCluster},
		{"no room for a move", r.testCheckpoint},
	} {
		if !t.Run(step.name, step.run) {
			holds, _ := r.service.Holds(t.Context())
			moves, _ := r.service.Moves(t.Context())
			t.Fatalf("the holds are %+v\nthe moves are %+v", holds, moves)
		}
	}
}

func startEvictionRig(t *testing.T) *evictionRig {
	ctx := t.Context()
	r := &evictionRig{lab: haLab(t)}
	postgres, err := r.lab.StartPostgres(ctx)
	require.NoError(t, err)
	r.kubernetes, err = r.lab.StartKubernetes(ctx)
	require.NoError(t, err)
	r.flink, err = r.lab.NewFlinkWith(lab.OldestFlink, lab.Config{"taskmanager.numberOfTaskSlots": "8", "heartbeat.timeout": "60s"})
	require.NoError(t, err)
	r.webhook, err = r.lab.NewWebhookWithSecret()
	require.NoError(t, err)
	r.service, err = r.lab.StartService(ctx, r.kubernetes.Flags(), r.flink.Flags(), r.webhook.Flags(), postgres.Flags())
	require.NoError(t, err)
	require.NoError(t, errors.Join(r.kubernetes.Publish(ctx), r.kubernetes.RegisterWebhook(ctx, r.webhook), r.flink.StartJobManager(ctx, r.service.HookConfig())))
	r.job = r.startOn(t, r.lab.Nodes[0], lab.Awkwardness{SnapshotSeconds: 5})
	return r
}

// startOn starts a job of one slot, while all other nodes are in quarantine.
func (r *evictionRig) startOn(t *testing.T, wanted *lab.Node, traits lab.Awkwardness) lab.Job {
	ctx := t.Context()
	for _, node := range r.lab.Nodes {
		if node != wanted {
			require.NoError(t, r.service.Quarantine(ctx, node.Name))
			defer func() { require.NoError(t, r.service.Release(ctx, node.Name)) }()
		}
	}
	job, err := r.flink.Submit(ctx, lab.Awkward(traits, 1))
	require.NoError(t, err)
	require.Equal(t, wanted, r.nodeOf(t, job))
	return job
}

func (r *evictionRig) nodeOf(t *testing.T, job lab.Job) *lab.Node {
	placed, err := job.AwaitRunning(t.Context())
	require.NoError(t, err)
	for _, node := range r.lab.Nodes {
		if placed[node.TaskManagerID()] > 0 {
			return node
		}
	}
	return nil
}

func (r *evictionRig) holds(t *testing.T) []record.Hold {
	holds, err := r.service.Holds(t.Context())
	require.NoError(t, err)
	return holds
}

func requireRestarts(t *testing.T, job lab.Job, wanted int) {
	t.Helper()
	starts, err := job.Starts()
	require.NoError(t, err)
	require.Len(t, starts, 1+wanted)
}

// beginHold evicts only once, as kubectl drain does right after its cordon. The service first needs the hook's word on each new job.
func (r *evictionRig) beginHold(t *testing.T, nodes ...*lab.Node) {
	const untilHooksAreRead = 6 * time.Second
	require.NoError(t, lab.Sleep(t.Context(), untilHooksAreRead))
	for _, node := range nodes {
		require.NoError(t, r.kubernetes.Cordon(t.Context(), node.Name, true))
	}
	require.NoError(t, lab.Sleep(t.Context(), 200*time.Millisecond)) // The time in which kubectl lists the node's pods
	for _, node := range nodes {
		require.ErrorContains(t, r.kubernetes.Evict(t.Context(), node), heldBySlotwise)
	}
}

// finishEviction retries until the pods are evicted, and then brings them back.
func (r *evictionRig) finishEviction(t *testing.T, nodes ...*lab.Node) {
	for _, node := range nodes {
		await(t, func() error { return r.kubernetes.Evict(t.Context(), node) })
	}
	for _, node := range nodes {
		require.NoError(t, r.kubernetes.RestorePod(t.Context(), node))
	}
}

func (r *evictionRig) testUncordon(t *testing.T) {
	ctx, node := t.Context(), r.nodeOf(t, r.job)
	r.beginHold(t, node)
	move, err := r.service.AwaitMove(ctx, r.job, func(move record.Move) bool { return move.State == record.MoveRestarting })
	require.NoError(t, errors.Join(err, r.kubernetes.Cordon(ctx, node.Name, false)))
	move, err = r.service.AwaitMove(ctx, r.job, func(later record.Move) bool { return later.ID == move.ID && later.State != record.MoveRestarting })
	require.NoError(t, err)
	require.Equal(t, record.MoveRefused, move.State)
	await(t, func() error { return r.service.CheckHoldsAreClosed(ctx) })
	require.Equal(t, record.HoldCalledOff, r.holds(t)[0].State)
	requireRestarts(t, r.job, 0)
}

func (r *evictionRig) testNoHold(t *testing.T) {
	ctx, node, before := t.Context(), r.nodeOf(t, r.job), len(r.holds(t))
	const budgets = "/apis/policy/v1/namespaces/" + lab.Namespace + "/poddisruptionbudgets"
	require.NoError(t, r.kubernetes.Cordon(ctx, node.Name, true))
	require.NoError(t, r.service.AwaitReadings(ctx, time.Now()))
	require.NoError(t, r.kubernetes.Evict(ctx, node, "All"))

	var answer admission.AdmissionReview
	forged := object{"request": object{"operation": "CREATE", "subResource": "eviction", "namespace": lab.Namespace, "name": node.TaskManagerID(), "object": object{}}}
	client := resty.New().SetTLSClientConfig(&tls.Config{RootCAs: r.webhook.Authorities()})
	_, err := client.R().SetContext(ctx).SetBody(forged).SetResult(&answer).Post(r.webhook.Origin() + "/admission/evictions/guessed")
	require.NoError(t, err)
	require.True(t, answer.Response.Allowed)

	budget := object{"metadata": object{"name": "all"}, "spec": object{"maxUnavailable": 0, "selector": object{"matchLabels": object{"app": lab.Cluster}}}}
	require.NoError(t, r.kubernetes.Call(ctx, http.MethodPost, budgets, budget, nil))
	require.NoError(t, r.service.AwaitReadings(ctx, time.Now()))
	require.ErrorContains(t, r.kubernetes.Evict(ctx, node), "disruption budget")
	require.NoError(t, errors.Join(r.kubernetes.Cordon(ctx, node.Name, false), r.kubernetes.Call(ctx, http.MethodDelete, budgets+"/all", nil, nil)))
	require.NoError(t, r.service.AwaitReadings(ctx, time.Now()))

	require.NoError(t, errors.Join(r.kubernetes.Evict(ctx, node), r.kubernetes.RestorePod(ctx, node), r.service.AwaitReadings(ctx, time.Now())))
	require.Len(t, r.holds(t), before)
	requireRestarts(t, r.job, 0)
}

func (r *evictionRig) testHungHook(t *testing.T) {
	const holdSeconds = 8
	ctx, node := t.Context(), r.nodeOf(t, r.job)
	require.NoError(t, r.service.Set(ctx, object{"evictionHoldSeconds": holdSeconds}))
	r.beginHold(t, node)
	r.flink.JobManager.Signal(syscall.SIGSTOP)
	require.NoError(t, lab.Sleep(ctx, holdSeconds*time.Second))
	evictErr := r.kubernetes.Evict(ctx, node)
	r.flink.JobManager.Signal(syscall.SIGCONT)
	require.NoError(t, evictErr)
	require.NoError(t, errors.Join(r.kubernetes.RestorePod(ctx, node), r.service.Set(ctx, object{"evictionHoldSeconds": 90}), r.service.AwaitReadings(ctx, time.Now())))
	require.Contains(t, []record.HoldState{record.HoldTimedOut, record.HoldGivenUp}, r.holds(t)[0].State)
	requireRestarts(t, r.job, 0)
}

func (r *evictionRig) testKilledReplica(t *testing.T) {
	ctx, node := t.Context(), r.nodeOf(t, r.job)
	r.beginHold(t, node)
	_, err := r.service.AwaitMove(ctx, r.job, func(move record.Move) bool { return move.State.IsWithTheHook() })
	require.NoError(t, err)
	begun := r.holds(t)[0]
	r.service.Kill()
	idle := r.lab.Nodes[2]
	require.NoError(t, errors.Join(r.kubernetes.Evict(ctx, idle), r.kubernetes.RestorePod(ctx, idle)), "evictions pass with no service")
	require.NoError(t, r.service.Start(ctx))
	require.NoError(t, r.service.AwaitReadings(ctx, time.Now()))
	r.finishEviction(t, node)
	ended := r.holds(t)[0]
	require.Equal(t, []any{begun.ID, begun.Deadline, record.HoldEmptied}, []any{ended.ID, ended.Deadline, ended.State})
	require.NotEqual(t, node, r.nodeOf(t, r.job))
	requireRestarts(t, r.job, 1)
	require.NoError(t, r.job.Cancel(ctx))
}

func (r *evictionRig) testSessionCluster(t *testing.T) {
	crowded, other, spare := r.lab.Nodes[0], r.lab.Nodes[1], r.lab.Nodes[2]
	var jobs []lab.Job
	for _, node := range []*lab.Node{crowded, crowded, crowded, crowded, crowded, other} {
		jobs = append(jobs, r.startOn(t, node, lab.Awkwardness{}))
	}
	r.beginHold(t, crowded, other)
	r.finishEviction(t, crowded, other)
	for _, hold := range r.holds(t)[:2] {
		require.Equal(t, record.HoldEmptied, hold.State)
		t.Logf("%d jobs left %s in %s", len(hold.Jobs), hold.Node, hold.Length())
	}
	for _, job := range jobs {
		require.Equal(t, spare, r.nodeOf(t, job))
		requireRestarts(t, job, 1)
	}
	r.job = jobs[0]
}

// testCheckpoint cordons all nodes.
func (r *evictionRig) testCheckpoint(t *testing.T) {
	ctx, node := t.Context(), r.nodeOf(t, r.job)
	require.NoError(t, errors.Join(r.kubernetes.Cordon(ctx, "a", true), r.kubernetes.Cordon(ctx, "b", true)))
	completed := func() int {
		var checkpoints struct{ Counts struct{ Completed int } }
		require.NoError(t, r.flink.Get(ctx, fmt.Sprint("/jobs/", r.job.ID, "/checkpoints"), &checkpoints))
		return checkpoints.Counts.Completed
	}
	logged := func() int { return strings.Count(r.flink.JobManager.Log(), "before an eviction") }
	before, loggedBefore := completed(), logged()
	r.beginHold(t, node)
	r.finishEviction(t, node)
	require.Equal(t, record.HoldCheckpointed, r.holds(t)[0].State)
	await(t, func() error {
		if completed() != before+1 {
			return errors.New("Flink does not count just one more checkpoint")
		}
		return nil
	})
	require.Equal(t, loggedBefore+len(r.holds(t)[0].Jobs), logged())
	requireRestarts(t, r.job, 1)
}
