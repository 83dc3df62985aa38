package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	core "k8s.io/api/core/v1"

	"slotwise/internal/diagnosis"
	"slotwise/internal/record"
	"slotwise/internal/source/kube"
	"slotwise/internal/status"
	"slotwise/internal/status/report"
	"slotwise/test/kubelab"
	"slotwise/test/lab"
)

type object = map[string]any

const flinkNamespace = "flink"

// realRig is three real kubelets. Its steps build on each other, since a cluster and a job each take a minute to start.
type realRig struct {
	*kubelab.Cluster
	service *lab.Service
	// orders has a limit equal to its request, and runs from the first install to the last uninstall.
	orders *kubelab.Application
}

func await(t *testing.T, check func() error) {
	t.Helper()
	require.NoError(t, lab.Await(t.Context(), 2*time.Minute, check))
}

func TestOnRealKubelets(t *testing.T) {
	lab.NeedsRoot(t, "for kubelets")
	cluster, err := kubelab.Start(t.Context(), []string{lab.OldestFlink, lab.NewestFlink}, 0.8, 0.8)
	if errors.Is(err, kubelab.ErrUnsupported) && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	require.NoError(t, err)
	defer cluster.Close()
	r := &realRig{Cluster: cluster}
	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"the README's commands install it", r.testInstall},
		{"a pod whose injected image can't be pulled starts without it", r.testUnpullableImage},
		{"the Kafka job starts", r.testSubmit},
		{"a steered pod that finds no node loses its preferences", r.testUnschedulablePod},
		{"pods with the labels of other operators are injected, or warned", r.testOtherLabels},
		{"tokens", r.testTokens},
		{"a strict namespace", r.testStrictNamespace},
		{"the apiserver accepts the example", r.testSessionClusterExample},
		{"the job has the hook and the probe, and is diagnosed", r.testDiagnosis},
		{"the report reads the job through the proxy, or else a port-forward", r.testReport},
		{"a job that may burst is moved off a noisy neighbour, and then by kubectl drain", r.testMove},
		{"the certificate is renewed under its authority", r.testRenewal},
		{"a job at its limit gets a loan, which yields to a waiting pod and to a quota", r.testLending},
		{"it is uninstalled under the job, and the loan is returned", r.testUninstall},
		{"it is upgraded from the last release under the job's twin", r.testUpgrade},
		{"the job never restarted, and its counts are exact", func(t *testing.T) { requireUndisturbed(t, r.orders) }},
	} {
		if !t.Run(step.name, step.run) {
			t.Fatal(r.Describe(context.Background()))
		}
	}
}

func (r *realRig) doctor(t *testing.T, namespace string) string {
	output, _ := r.Slotwise(t.Context(), r.service, append([]string{"doctor", "--namespace", namespace}, r.AdminFlags()...)...)
	return output
}

func (r *realRig) submit(t *testing.T, spec kubelab.ApplicationSpec, recordsPerSecond float64) *kubelab.Application {
	spec.Namespace = flinkNamespace
	application, err := r.Submit(t.Context(), spec)
	require.NoError(t, err)
	application.Follow(kubelab.Steady(recordsPerSecond))
	return application
}

func (r *realRig) testSubmit(t *testing.T) {
	spec := kubelab.ApplicationSpec{Name: "orders", Flink: lab.NewestFlink, TaskManagers: 2, Slots: 1, CPU: lab.CPU{Request: 0.4, Limit: 0.4}}
	r.orders = r.submit(t, spec, 1000)
}

// awaitVerdict also wants the verdict to rest on the probe's figures.
func (r *realRig) awaitVerdict(t *testing.T, application *kubelab.Application, wanted diagnosis.Verdict) {
	await(t, func() error {
		var cluster status.ClusterStatus
		err := r.service.Call(t.Context(), http.MethodGet, "/api/v1/clusters/"+application.Name, nil, &cluster)
		isDiagnosed := func(job status.JobStatus) bool { return job.Diagnosis.Verdict == wanted && !job.Diagnosis.Inferred }
		if err == nil && (!cluster.Hook.Alive || !slices.ContainsFunc(cluster.Jobs, isDiagnosed)) {
			return fmt.Errorf("the hook is %+v, and the jobs are %+v", cluster.Hook, cluster.Jobs)
		}
		return err
	})
}

func (r *realRig) testDiagnosis(t *testing.T) {
	ctx := t.Context()
	require.NoError(t, r.orders.AwaitStart(ctx))
	taskManagers, err := r.orders.Pods(ctx, "taskmanager")
	require.NoError(t, err)
	require.Len(t, taskManagers, 2)
	for _, pod := range taskManagers {
		require.Equal(t, core.PodQOSGuaranteed, pod.Status.QOSClass)
		await(t, func() error {
			gauges, err := r.orders.REST.TaskManagerMetrics(ctx, pod.Name)
			if err == nil && !strings.Contains(gauges, "slotwise.throttledShare") {
				return errors.New("the probe has no gauge")
			}
			return err
		})
	}
	log, err := r.Kubectl(ctx, "logs", "deployment/orders", "--namespace", flinkNamespace)
	require.NoError(t, err)
	require.Regexp(t, "Slotwise is on: .* deadline 100 ms", log)
	r.awaitVerdict(t, r.orders, diagnosis.KeepingUp)
	require.Regexp(t, `Label +ok.*\n *Webhook +ok.*\n *Injection +ok.*\n *Token +ok.*\n *Hook +ok.*\n *Flink +ok`, r.doctor(t, flinkNamespace))
	output, err := r.Slotwise(ctx, r.service, "doctor")
	require.NoError(t, err, output)
	await(t, func() error {
		size, err := r.orders.StateBytes(ctx)
		if err == nil && size < 200e6 {
			return fmt.Errorf("the state has %d bytes", size)
		}
		return err
	})
	require.NoError(t, r.orders.Afflict(kubelab.StalledSource))
	r.awaitVerdict(t, r.orders, diagnosis.Stalled)
	require.NoError(t, r.orders.Afflict(kubelab.Healthy))
	r.orders.Follow(kubelab.Steady(100))
}

func (r *realRig) testReport(t *testing.T) {
	read := func(flags ...string) {
		output, err := r.Run(t.Context(), nil, r.Lab.Binary(), append([]string{"report", "--watch", "9s", "--json"}, flags...)...)
		require.NoError(t, err)
		var made report.Report
		_, afterProgress, _ := strings.Cut(output, "{")
		require.NoError(t, json.Unmarshal([]byte("{"+afterProgress), &made), output)
		require.Empty(t, made.Gaps)
		require.Len(t, made.Jobs, 1)
		require.Equal(t, r.orders.ID, made.Jobs[0].ID)
	}
	// The lab's second user is the release's own account, which may read the fleet and may not forward a port.
	_, roleErr := r.Kubectl(t.Context(), "create", "clusterrole", "proxy", "--verb=get", "--resource=services/proxy")
	_, bindingErr := r.Kubectl(t.Context(), "create", "clusterrolebinding", "proxy", "--clusterrole=proxy", "--serviceaccount=slotwise:slotwise")
	require.NoError(t, errors.Join(roleErr, bindingErr))
	read(r.Flags()...)
	require.NoError(t, r.CloseFirewall(t.Context(), 8081))
	read(r.AdminFlags()...)
}

func (r *realRig) testMove(t *testing.T) {
	ctx := t.Context()
	require.NoError(t, r.service.Set(ctx, object{"moves": "auto", "moveHoldSeconds": lab.ShortHoldSeconds}))
	spec := kubelab.ApplicationSpec{Name: "bursting", Flink: lab.OldestFlink, TaskManagers: 1, Slots: 2, CPU: lab.CPU{Request: 0.06, Limit: 0.6}}
	job := r.submit(t, spec, 3000)
	require.NoError(t, job.AwaitStart(ctx))
	require.NoError(t, job.AwaitProgress(ctx, func(p kubelab.Progress) bool { return p.Read > kubelab.Accounts && p.Lag() < 3000 }))
	before, err := job.Pods(ctx, "taskmanager")
	require.NoError(t, err)
	noisy := before[0].Spec.NodeName
	require.NoError(t, r.SetNeighbours(ctx, kubelab.Neighbour{Node: noisy, CPU: lab.CPU{Request: 0.3}, IsNoisy: true}))
	// The neighbour leaves it an eighth of a core, on which a fast machine reads half of this.
	job.Follow(kubelab.Steady(20_000))

	move, err := r.service.AwaitMove(ctx, job.Job, func(move record.Move) bool { return !move.State.IsAdvice() && !move.State.IsWithTheHook() })
	require.NoError(t, err)
	require.Equal(t, record.MoveChecking, move.State, move.Reason)
	require.Equal(t, noisy, move.From)
	placed, err := job.AwaitRunning(ctx)
	require.NoError(t, err)
	require.NotContains(t, placed, before[0].Name)
	require.NotContains(t, move.Result.Nodes, noisy)
	require.NoError(t, r.SetNeighbours(ctx))
	r.requireToldOfRestart(t, noisy)
	job.Follow(kubelab.Steady(100))
	r.drainUnder(t, job, move.Result.Nodes[0])
	require.NoError(t, job.CheckCounts(ctx))
	restarts, err := job.Restarts(ctx)
	require.NoError(t, err)
	require.Equal(t, 2, restarts)
	require.NoError(t, job.Delete(ctx))
}

func (r *realRig) requireToldOfRestart(t *testing.T, node string) {
	var told core.EventList
	require.NoError(t, r.Call(t.Context(), http.MethodGet, "/api/v1/events?fieldSelector=reason=Restarting", nil, &told))
	require.Len(t, told.Items, 1)
	require.Contains(t, told.Items[0].Message, node)
}

// drainUnder evicts only that job's pods. The other job on the node must not move for it.
func (r *realRig) drainUnder(t *testing.T, job *kubelab.Application, node string) {
	output, err := r.Drain(t.Context(), node, "--pod-selector=app="+job.Name)
	require.NoError(t, err)
	require.Regexp(t, `will retry after 5s.*Slotwise is moving the Flink job "Orders" off the node `+node, output)
	holds, err := r.service.Holds(t.Context())
	require.NoError(t, err)
	require.Len(t, holds, 1)
	require.Equal(t, record.HoldEmptied, holds[0].State, holds[0].Reason)
}

func requireUndisturbed(t *testing.T, application *kubelab.Application) {
	restarts, err := application.Restarts(t.Context())
	require.NoError(t, err)
	require.Zero(t, restarts)
	for _, component := range []string{"jobmanager", "taskmanager"} {
		pods, err := application.Pods(t.Context(), component)
		require.NoError(t, err)
		for _, pod := range pods {
			require.True(t, kube.FlinkPodOf(&pod).IsInjected)
			require.Zero(t, pod.Status.ContainerStatuses[0].RestartCount)
		}
	}
	require.NoError(t, application.CheckCounts(t.Context()))
}
