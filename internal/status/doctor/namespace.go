package doctor

import (
	"context"
	"fmt"
	"slices"

	core "k8s.io/api/core/v1"

	"slotwise/internal/source/kube"
	"slotwise/internal/status"
)

// Namespace checks the chain of injection in one namespace. It works with the rights of the person who asks.
type Namespace struct {
	Name       string
	Kubernetes *kube.Inspector
	// NamespaceOf asks the service which namespace a token speaks for. It is "" if the service needs no token.
	NamespaceOf func(ctx context.Context, token string) (string, error)
	Clusters    func(context.Context) ([]status.ClusterStatus, error)

	jobManagers  []core.Pod
	unrecognised []string
	clusters     []status.ClusterStatus
	trial        kube.Trial
}

// Examine stops at the first link that is broken, or that can't be checked.
func (n Namespace) Examine(ctx context.Context) (r Report) {
	links := []struct {
		name  string
		check func(context.Context) Check
	}{
		{"Label", n.checkLabel}, {"Webhook", n.checkWebhook}, {"Injection", n.checkInjection}, {"Token", n.checkToken}, {"Hook", n.checkHooks},
		{"Flink", n.checkPolls},
	}
	for _, link := range links {
		check := link.check(ctx)
		check.Link = link.name
		r.add(check)
		if check.Status != OK {
			break
		}
	}
	if len(n.unrecognised) > 0 {
		r.add(Check{
			Link: "Label", Status: Warning, Fix: kube.LabelsForPods,
			Detail: fmt.Sprintf("pods whose labels name no Flink cluster are not injected (%d), such as %s", len(n.unrecognised), n.unrecognised[0]),
		})
	}
	if n.trial.IsInjected {
		r.add(Check{
			Link: "Node drains", Status: Warning,
			Detail: "an injected pod has the jar in an emptyDir, so a plain kubectl drain refuses its node",
			Fix:    "Give kubectl drain --delete-emptydir-data, which loses nothing of Slotwise's. Autoscalers need no change.",
		})
	}
	return r
}

func passed(format string, arguments ...any) Check {
	return Check{Status: OK, Detail: fmt.Sprintf(format, arguments...)}
}

func broken(detail, fix string) Check { return Check{Status: Failed, Detail: detail, Fix: fix} }

func unchecked(err error) Check {
	return broken("it could not be checked: "+err.Error(), "Check the namespace's name, --kubeconfig, and your own rights there.")
}

func (n *Namespace) checkLabel(ctx context.Context) Check {
	namespace, err := n.Kubernetes.Namespace(ctx, n.Name)
	if err != nil {
		return unchecked(err)
	}
	all, err := n.Kubernetes.Pods(ctx, n.Name)
	if err != nil {
		return unchecked(err)
	}
	isLabelled := namespace.Labels[kube.InjectLabel] == "true"
	consenting := slices.DeleteFunc(all, func(pod core.Pod) bool { return !kube.Consents(pod.Labels[kube.InjectLabel], isLabelled) })
	for _, whole := range consenting {
		if kube.IsUnrecognised(&whole) {
			n.unrecognised = append(n.unrecognised, whole.Name)
		}
		if pod := kube.FlinkPodOf(&whole); pod.Component == kube.JobManager && !pod.IsHandMade {
			n.jobManagers = append(n.jobManagers, whole)
		}
	}
	switch {
	case isLabelled:
		return passed("the namespace has %s=true", kube.InjectLabel)
	case len(n.jobManagers) > 0:
		return passed("the pod %s has %s=true", n.jobManagers[0].Name, kube.InjectLabel)
	}
	return broken("neither the namespace nor a JobManager in it has "+kube.InjectLabel+"=true",
		fmt.Sprintf("Run kubectl label namespace %s %s=true --overwrite", n.Name, kube.InjectLabel))
}

func (n *Namespace) checkWebhook(ctx context.Context) Check {
	var err error
	n.trial, err = n.Kubernetes.TryJobManager(ctx, n.Name, n.jobManagers)
	switch {
	case err != nil:
		return broken("the apiserver refused a dry run of a JobManager's pod: "+err.Error(),
			"If a policy refuses Slotwise's image or volumes, allow them or remove the label. If you lack the right to create pods, get it.")
	case !n.trial.IsInjected && n.trial.WhyNot == "":
		return broken("the apiserver got no answer from the webhook for a dry run of a JobManager's pod",
			"Check that the chart has webhook.enabled, that its webhook.namespaceSelector matches, and that the apiserver can reach "+
				"webhook.port of Slotwise's pods. That is 10250 by default, which is the kubelet's own on Fargate. The apiserver's log says \"failed calling webhook\" with the cause.")
	}
	return passed("the apiserver reaches it")
}

func (n *Namespace) checkInjection(context.Context) Check {
	if !n.trial.IsInjected {
		return broken("new pods are not injected, as "+n.trial.WhyNot, "Put that right. If injection is paused: "+fixImage)
	}
	for _, whole := range n.jobManagers {
		switch pod := kube.FlinkPodOf(&whole); {
		case pod.Stuck != "":
			return broken(fmt.Sprintf("the init container of %s can't run: %s", pod.Name, pod.Stuck), fixImage)
		case !pod.IsInjected:
			return broken(pod.Name+" was created without the hook", "Restart that Flink cluster when it suits you. Only new pods are injected.")
		}
	}
	return passed("a new pod gets the hook, and no JobManager lacks it (%d)", len(n.jobManagers))
}

func (n *Namespace) checkToken(ctx context.Context) Check {
	token, err := n.Kubernetes.HookToken(ctx, n.Name, n.trial.Account)
	if err != nil {
		return unchecked(err)
	}
	namespace, err := n.NamespaceOf(ctx, token)
	switch {
	case err != nil:
		return broken("a token of the service account "+n.trial.Account+" was not accepted: "+err.Error(),
			"Check --server, that the service reads this Kubernetes cluster, and that it may create tokenreviews.")
	case namespace == "":
		return passed("the service needs none")
	}
	return passed("the service accepts that of the service account %s", n.trial.Account)
}

func (n *Namespace) checkHooks(ctx context.Context) Check {
	if len(n.jobManagers) == 0 {
		return Check{Status: Warning, Detail: "no JobManager runs here yet", Fix: "Start a Flink cluster, and check again."}
	}
	clusters, err := n.Clusters(ctx)
	if err != nil {
		return broken("it could not be checked: "+err.Error(), "Check --server and --token.")
	}
	for _, whole := range n.jobManagers {
		pod := kube.FlinkPodOf(&whole)
		ids := []string{pod.Cluster.ClusterID, kube.Describe(&whole).Workload}
		isAlive := func(c status.ClusterStatus) bool {
			return c.Ref != nil && c.Ref.Namespace == n.Name && slices.Contains(ids, c.Ref.ClusterID) && c.Hook.Alive
		}
		alive := slices.IndexFunc(clusters, isAlive)
		if alive < 0 {
			return broken(fmt.Sprintf("the hook of %s has not checked in lately; its pod is %s", pod.Name, whole.Status.Phase),
				"Look for \"Slotwise is\" in its log, and check that no NetworkPolicy keeps it from the service's --hook-url. "+
					"With no such line its Java is older than 11, which the hook needs.")
		}
		n.clusters = append(n.clusters, clusters[alive])
	}
	return passed("that of each JobManager has checked in (%d)", len(n.jobManagers))
}

func (n *Namespace) checkPolls(context.Context) Check {
	for _, cluster := range n.clusters {
		if !cluster.Polled {
			return Check{
				Status: Warning, Detail: "the REST API of " + cluster.Name + " is not polled, so its jobs are neither diagnosed nor moved",
				Fix: kube.LabelsForServices + " If it has those, run slotwise doctor with no namespace.",
			}
		}
	}
	return passed("each cluster is polled (%d)", len(n.clusters))
}
