package lab

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// FlinkAccount is the service account of a JobManager's pod. A test creates it.
const FlinkAccount = "flink"

// JobManagerPod is a pod such as the Deployment of a native cluster creates.
func JobManagerPod(clusterID string) *core.Pod {
	size := core.ResourceList{core.ResourceCPU: resource.MustParse("50m"), core.ResourceMemory: resource.MustParse("1Gi")}
	return &core.Pod{
		ObjectMeta: meta.ObjectMeta{
			GenerateName:    clusterID + "-",
			Labels:          map[string]string{"type": "flink-native-kubernetes", "app": clusterID, "component": "jobmanager"},
			OwnerReferences: []meta.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: clusterID, UID: "made-up"}},
		},
		Spec: core.PodSpec{
			ServiceAccountName: FlinkAccount,
			Containers:         []core.Container{{Name: containerName, Image: "flink", Resources: core.ResourceRequirements{Requests: size, Limits: size}}},
		},
	}
}

// StartApplicationPod replaces all pods of a native cluster with a JobManager's in application mode, runs that as the
// apiserver has stored it, and waits until it lists its job. Flink's configuration gets no key of Slotwise's.
func (f *Flink) StartApplicationPod(ctx context.Context, spec JobSpec) (Job, *core.Pod, error) {
	if err := f.Pods.RemoveAll(ctx); err != nil {
		return Job{}, nil, err
	}
	pod := JobManagerPod(Cluster)
	if err := f.Pods.kubernetes.Call(ctx, http.MethodPost, PodsPath, pod, pod); err != nil {
		return Job{}, nil, err
	}
	config := Config{
		"pipeline.jars":                      "local://" + f.lab.Path(jobsJar),
		"$internal.application.main":         "slotwise.jobs." + spec.Class,
		"$internal.application.program-args": strings.Join(spec.Arguments, ";"),
		"parallelism.default":                fmt.Sprint(spec.Parallelism),
	}
	maps.Copy(config, spec.Config)
	options := append(jobManagerOptions(), "-Djdk.net.hosts.file="+f.Pods.kubernetes.hostsFile())
	command, commandErr := f.command("org.apache.flink.kubernetes.entrypoint.KubernetesApplicationClusterEntrypoint", config, options...)
	variables, err := f.Pods.prepare(ctx, pod)
	if err := errors.Join(commandErr, err); err != nil {
		return Job{}, nil, err
	}
	f.JobManager, err = f.lab.Start("jobmanager", "env", slices.Concat(variables, command)...)
	if err != nil {
		return Job{}, nil, err
	}
	job, err := f.awaitOnlyJob(ctx, spec)
	return job, pod, errors.Join(err, f.Pods.markRunning(ctx, pod))
}

// RemoveAll ends the cluster's JobManager and TaskManagers, and deletes their pods.
func (p *Pods) RemoveAll(ctx context.Context) error {
	if p.flink.JobManager != nil {
		p.flink.JobManager.Kill()
	}
	if err := p.kubernetes.Call(ctx, http.MethodDelete, PodsPath+"?labelSelector=component%3Dtaskmanager,type", nil, nil); err != nil {
		return err
	}
	_, err := p.AwaitBound(ctx, 0)
	return errors.Join(err, p.kubernetes.Call(ctx, http.MethodDelete, PodsPath+"?gracePeriodSeconds=0&labelSelector=type", nil, nil))
}
