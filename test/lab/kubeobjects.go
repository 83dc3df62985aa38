package lab

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"
)

// Namespace holds the TaskManagers' pods.
const Namespace = "default"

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
	resources := object{"cpu": fmt.Sprint(node.Cores), "memory": fmt.Sprint(node.Memory), "pods": "110"}
	if err := k.Call(ctx, http.MethodPost, "/api/v1/nodes", object{
		"metadata": object{"name": node.Name},
		"status": object{
			"capacity": resources, "allocatable": resources,
			"addresses":       []object{{"type": "InternalIP", "address": node.Address}},
			"conditions":      []object{{"type": "Ready", "status": "True"}},
			"daemonEndpoints": object{"kubeletEndpoint": object{"Port": port}},
		},
	}, nil); err != nil {
		return err
	}
	pods := "/api/v1/namespaces/" + Namespace + "/pods"
	if err := k.Call(ctx, http.MethodPost, pods, object{
		"metadata": object{"name": node.TaskManagerID(), "labels": object{"app": Cluster, "component": "taskmanager"}},
		"spec":     object{"nodeName": node.Name, "containers": []object{{"name": containerName, "image": "flink"}}},
	}, nil); err != nil {
		return err
	}
	return k.Call(ctx, http.MethodPatch, pods+"/"+node.TaskManagerID()+"/status", object{"status": object{"phase": "Running"}}, nil)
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
	port, err := strconv.Atoi(portOf(FreeAddress()))
	if err != nil {
		return err
	}
	k.metricsServerArguments = []string{
		"--kubeconfig=" + kubeconfig, "--authentication-kubeconfig=" + kubeconfig, "--authorization-kubeconfig=" + kubeconfig,
		"--bind-address=127.0.0.1", fmt.Sprint("--secure-port=", port),
		"--tls-cert-file=" + serving.certFile, "--tls-private-key-file=" + serving.keyFile,
		"--kubelet-insecure-tls", "--kubelet-use-node-status-port", "--kubelet-preferred-address-types=InternalIP",
		"--metric-resolution=10s", "--kubelet-request-timeout=5s",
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
