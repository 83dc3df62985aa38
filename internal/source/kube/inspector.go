package kube

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	authentication "k8s.io/api/authentication/v1"
	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
)

// flinkUser is that of Flink's own image.
const flinkUser = 9999

// Inspector makes the doctor's calls. None of them stores anything.
type Inspector struct{ core *rest.RESTClient }

// NewInspector takes a path as [LoadConfig] does.
func NewInspector(path string) (*Inspector, error) {
	config, err := LoadConfig(path)
	if err != nil {
		return nil, err
	}
	config.Timeout = 20 * time.Second
	config.WarningHandler = rest.NoWarnings{}
	types := runtime.NewSchemeBuilder(core.AddToScheme, authentication.AddToScheme)
	client, err := newClient(*config, "/api", core.SchemeGroupVersion, types.AddToScheme)
	return &Inspector{client}, err
}

// Namespace reads one.
func (i *Inspector) Namespace(ctx context.Context, name string) (namespace core.Namespace, err error) {
	err = i.core.Get().Resource("namespaces").Name(name).Do(ctx).Into(&namespace)
	return namespace, err
}

// Pods are those of a namespace that have not ended.
func (i *Inspector) Pods(ctx context.Context, namespace string) ([]core.Pod, error) {
	var list core.PodList
	err := i.core.Get().Namespace(namespace).Resource("pods").Do(ctx).Into(&list)
	return slices.DeleteFunc(list.Items, func(pod core.Pod) bool {
		return pod.DeletionTimestamp != nil || pod.Status.Phase == core.PodSucceeded || pod.Status.Phase == core.PodFailed
	}), err
}

// Trial is what would become of a new JobManager's pod.
type Trial struct {
	IsInjected bool
	// WhyNot is the webhook's own word. It is empty if the webhook was not reached.
	WhyNot  string
	Account string
}

// TryJobManager creates a pod in a dry run. It takes what policies look at from a real JobManager, if there is one.
func (i *Inspector) TryJobManager(ctx context.Context, namespace string, existing []core.Pod) (Trial, error) {
	main := core.Container{Name: string(JobManager), Image: "flink", SecurityContext: Confined(flinkUser)}
	pod := &core.Pod{Spec: core.PodSpec{ServiceAccountName: "default"}}
	pod.GenerateName = "slotwise-doctor-"
	pod.Labels = map[string]string{typeLabel: native, clusterLabel: "slotwise-doctor", componentLabel: string(JobManager), InjectLabel: "true"}
	if len(existing) > 0 {
		model := mainContainer(&existing[0])
		main.Image, main.Resources, main.SecurityContext = model.Image, model.Resources, model.SecurityContext
		pod.Spec.SecurityContext = existing[0].Spec.SecurityContext
		pod.Spec.ServiceAccountName = cmp.Or(existing[0].Spec.ServiceAccountName, "default")
	}
	pod.Spec.Containers = []core.Container{main}
	result := i.core.Post().Namespace(namespace).Resource("pods").Param("dryRun", meta.DryRunAll).Body(pod).Do(ctx)
	err := result.Into(pod)
	trial := Trial{IsInjected: FlinkPodOf(pod).IsInjected, Account: pod.Spec.ServiceAccountName}
	for _, warning := range result.Warnings() {
		if reason, isOurs := strings.CutPrefix(warning.Text, NotInjected); isOurs {
			trial.WhyNot = reason
		}
	}
	return trial, err
}

// HookToken is a token such as a hook gets, with the shortest life that Kubernetes allows.
func (i *Inspector) HookToken(ctx context.Context, namespace, account string) (string, error) {
	const body = `{"spec": {"audiences": ["` + Audience + `"], "expirationSeconds": 600}}`
	var issued authentication.TokenRequest
	request := i.core.Post().Namespace(namespace).Resource("serviceaccounts").Name(account).SubResource("token")
	err := request.SetHeader("Content-Type", runtime.ContentTypeJSON).Body([]byte(body)).Do(ctx).Into(&issued)
	return issued.Status.Token, err
}
