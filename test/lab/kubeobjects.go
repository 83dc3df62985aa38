package lab

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
)

// Namespace holds the TaskManagers' pods.
const Namespace = "default"

// PodsPath lists them.
const PodsPath = "/api/v1/namespaces/" + Namespace + "/pods"

// NodeMetricsPath is where the apiserver serves Metrics-Server's readings of nodes.
const NodeMetricsPath = "/apis/metrics.k8s.io/v1beta1/nodes"

const containerName = "flink-main-container"

type object = map[string]any

// Register starts a node's kubelet, and creates the Node and a running Pod for its TaskManager.
func (k *Kubernetes) Register(ctx context.Context, node *Node) error {
	port, err := node.serveKubelet()
	if err != nil {
		return err
	}
	if err := k.Call(ctx, http.MethodPost, "/api/v1/nodes", object{
		// On many clouds the label is not the node's name.
		"metadata": object{"name": node.Name, "labels": object{"kubernetes.io/hostname": "host-" + node.Name}},
		"status": object{
			"capacity": node.resources(), "allocatable": node.resources(),
			"addresses":       []object{{"type": "InternalIP", "address": node.Address}},
			"conditions":      []object{{"type": "Ready", "status": "True"}},
			"daemonEndpoints": object{"kubeletEndpoint": object{"Port": port}},
		},
	}, nil); err != nil {
		return err
	}
	return k.createPod(ctx, podObject{node: node, name: node.TaskManagerID()})
}

func (n *Node) resources() object {
	return object{"cpu": quantityOf(n.Cores), "memory": fmt.Sprint(n.Memory), "pods": "110"}
}

func quantityOf(cores float64) string { return fmt.Sprintf("%.0fm", cores*1000) }

// podObject is all that the lab tells Kubernetes about a pod.
type podObject struct {
	node *Node
	name string
	cpu  CPU
}

// Publish brings the nodes' sizes and the pods up to date. A pod
// with a new request or limit is created anew, as a resize can't change its QoS class.
func (k *Kubernetes) Publish(ctx context.Context) error {
	var wanted []podObject
	for _, node := range k.lab.Nodes {
		status := object{"status": object{"capacity": node.resources(), "allocatable": node.resources()}}
		if err := k.Call(ctx, http.MethodPatch, "/api/v1/nodes/"+node.Name+"/status", status, nil); err != nil {
			return err
		}
		wanted = append(wanted, node.podObjects()...)
	}
	if err := k.deletePodsOtherThan(ctx, wanted); err != nil {
		return err
	}
	for _, pod := range wanted {
		if k.pods[pod] {
			continue
		}
		if err := k.createPod(ctx, pod); err != nil {
			return err
		}
	}
	return nil
}

func (k *Kubernetes) deletePodsOtherThan(ctx context.Context, wanted []podObject) error {
	for pod := range k.pods {
		if slices.Contains(wanted, pod) {
			continue
		}
		if err := k.Call(ctx, http.MethodDelete, PodsPath+"/"+pod.name+"?gracePeriodSeconds=0", nil, nil); err != nil {
			return err
		}
		delete(k.pods, pod)
	}
	return nil
}

func (n *Node) podObjects() (pods []podObject) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	for _, m := range n.members {
		if m.isReported() && !m.hasExited() {
			pods = append(pods, podObject{node: n, name: m.Name, cpu: m.CPU})
		}
	}
	return pods
}

func (k *Kubernetes) createPod(ctx context.Context, pod podObject) error {
	// A pod is Guaranteed only if it requests its limit of memory too.
	const memory = "1536Mi"
	resources := object{}
	for kind, cores := range map[string]float64{"requests": pod.cpu.Request, "limits": pod.cpu.Limit} {
		if cores > 0 {
			resources[kind] = object{"cpu": quantityOf(cores), "memory": memory}
		}
	}
	metadata := object{"name": pod.name}
	if pod.name == pod.node.TaskManagerID() {
		metadata["labels"] = object{"app": Cluster, "component": "taskmanager"}
	}
	container := object{"name": containerName, "image": "flink", "resources": resources}
	spec := object{"nodeName": pod.node.Name, "containers": []object{container}}
	if err := k.Call(ctx, http.MethodPost, PodsPath, object{"metadata": metadata, "spec": spec}, nil); err != nil {
		return err
	}
	k.pods[pod] = true
	return k.Call(ctx, http.MethodPatch, PodsPath+"/"+pod.name+"/status", object{"status": object{"phase": "Running"}}, nil)
}

func (k *Kubernetes) grantServiceItsRole(ctx context.Context) error {
	manifest, err := os.ReadFile(k.lab.Path("deploy/rbac.yaml"))
	if err != nil {
		return err
	}
	role, binding, _ := strings.Cut(string(manifest), "\n---\n")
	for resource, document := range map[string]string{"clusterroles": role, "clusterrolebindings": binding} {
		request := k.admin.R().SetContext(ctx).SetHeader("Content-Type", "application/yaml").SetBody(document)
		if err := check(request.Post("/apis/rbac.authorization.k8s.io/v1/" + resource)); err != nil {
			return err
		}
	}
	return nil
}

func (k *Kubernetes) registerMetricsServer(ctx context.Context, kubeconfig string) error {
	serving, err := k.lab.newIdentity("metrics-server.kube-system.svc")
	if err != nil {
		return err
	}
	port, err := strconv.Atoi(FreePort())
	if err != nil {
		return err
	}
	k.metricsServerArguments = []string{
		"--kubeconfig=" + kubeconfig, "--authentication-kubeconfig=" + kubeconfig, "--authorization-kubeconfig=" + kubeconfig,
		"--bind-address=127.0.0.1", fmt.Sprint("--secure-port=", port),
		"--tls-cert-file=" + serving.certFile, "--tls-private-key-file=" + serving.keyFile,
		"--kubelet-insecure-tls", "--kubelet-use-node-status-port", "--kubelet-preferred-address-types=InternalIP",
		"--metric-resolution=" + k.lab.MetricResolution.String(), "--kubelet-request-timeout=5s",
	}
	if err := k.Call(ctx, http.MethodPost, "/api/v1/namespaces/kube-system/services", object{
		"metadata": object{"name": "metrics-server"}, "spec": object{"type": "ExternalName", "externalName": "127.0.0.1"},
	}, nil); err != nil {
		return err
	}
	return k.Call(ctx, http.MethodPost, "/apis/apiregistration.k8s.io/v1/apiservices", object{
		"metadata": object{"name": "v1beta1.metrics.k8s.io"},
		"spec": object{
			"group": "metrics.k8s.io", "version": "v1beta1", "groupPriorityMinimum": 100, "versionPriority": 100, "caBundle": serving.pem,
			"service": object{"namespace": "kube-system", "name": "metrics-server", "port": port},
		},
	}, nil)
}

// StartMetricsServer starts it again after a kill, and does not wait for it.
func (k *Kubernetes) StartMetricsServer() (err error) {
	k.MetricsServer, err = k.lab.Start("metrics-server", "metrics-server", k.metricsServerArguments...)
	return err
}
