package lab

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"slotwise/internal/source/kube"
)

// nativeAddress is the cluster IP of a native cluster's REST Service. No proxy runs, so the
// JobManager listens on it.
const nativeAddress = "127.0.1.10"

// StartScheduler starts the real kube-scheduler, and does not wait for it.
func (k *Kubernetes) StartScheduler() error {
	_, err := k.lab.Start("kube-scheduler", "kube-scheduler", "--kubeconfig="+k.adminKubeconfig, "--secure-port=0", "--leader-elect=false")
	return err
}

// CreateFlinkService creates a REST Service as Flink's own client does, at a loopback cluster IP.
func (k *Kubernetes) CreateFlinkService(ctx context.Context, namespace, clusterID, ip string, port int, labels map[string]string) error {
	all := map[string]string{"type": "flink-native-kubernetes", "app": clusterID}
	maps.Copy(all, labels)
	return k.Call(ctx, http.MethodPost, "/api/v1/namespaces/"+namespace+"/services", object{
		"metadata": object{"name": clusterID + "-rest", "labels": all},
		"spec":     object{"clusterIP": ip, "ports": []object{{"name": "rest", "port": port}}},
	}, nil)
}

// NewNativeFlink prepares a session cluster in native Kubernetes mode. Once its JobManager has been
// started, it creates TaskManager pods with this many slots, and the lab runs them where they are bound.
func (k *Kubernetes) NewNativeFlink(ctx context.Context, version string, slots int, cpuRequest, cpuLimit float64) (*Flink, error) {
	// The pods of standalone TaskManagers would never get a reading, and so hide whose a node's load is.
	if err := k.deletePodsOtherThan(ctx, nil); err != nil {
		return nil, err
	}
	f, err := k.lab.newFlink(version, nativeAddress)
	if err != nil {
		return nil, err
	}
	f.entrypoint = "org.apache.flink.kubernetes.entrypoint.KubernetesSessionClusterEntrypoint"
	maps.DeleteFunc(f.base, func(key, _ string) bool {
		return key == "slotwise.cluster" || key == "taskmanager.cpu.cores" || strings.HasPrefix(key, "taskmanager.memory.")
	})
	maps.Copy(f.base, Config{
		"kubernetes.cluster-id": Cluster, "kubernetes.namespace": Namespace, "kubernetes.config.file": k.adminKubeconfig,
		"kubernetes.taskmanager.cpu.amount":       fmt.Sprint(cpuRequest),
		"kubernetes.taskmanager.cpu.limit-factor": fmt.Sprint(cpuLimit / cpuRequest),
		"taskmanager.numberOfTaskSlots":           strconv.Itoa(slots),
		"taskmanager.memory.process.size":         "1280m", "taskmanager.memory.managed.fraction": "0.1",
		"taskmanager.rpc.port": "6122", // Flink's client sets it, and no pod is created without.
		// A JVM that starts on a hot node is slow to answer.
		"heartbeat.timeout": "60s", "pekko.ask.timeout": "60s", "resourcemanager.taskmanager-timeout": "5000",
	})
	port, err := strconv.Atoi(f.base["rest.port"])
	if err != nil {
		return nil, err
	}
	f.Pods = k.runPods(f)
	owner := object{"app": Cluster, "component": "jobmanager"}
	return f, errors.Join(k.CreateFlinkService(ctx, Namespace, Cluster, nativeAddress, port, nil),
		k.Call(ctx, http.MethodPost, "/apis/apps/v1/namespaces/"+Namespace+"/deployments", object{
			"metadata": object{"name": Cluster},
			"spec": object{"selector": object{"matchLabels": owner}, "template": object{
				"metadata": object{"labels": owner}, "spec": object{"containers": []object{{"name": containerName, "image": "flink"}}},
			}},
		}, nil))
}

// Webhook is where a service is to serve its admission webhook.
type Webhook struct {
	address  string
	identity identity
}

// NewWebhook makes a certificate and picks a port.
func (l *Lab) NewWebhook() (Webhook, error) {
	identity, err := l.newIdentity("slotwise-webhook")
	return Webhook{FreeAddress(), identity}, err
}

// Flags make the service serve the webhook.
func (w Webhook) Flags() []string {
	return []string{"--webhook-listen", w.address, "--webhook-cert-file", w.identity.certFile, "--webhook-key-file", w.identity.keyFile}
}

// URL is where reviews go.
func (w Webhook) URL() string { return "https://" + w.address + "/admission/pods" }

// Authorities trust the webhook alone.
func (w Webhook) Authorities() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM(w.identity.pem)
	return pool
}

const webhooksPath = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations"

// RegisterWebhook applies deploy/webhook.yaml, with a loopback URL in place of its Service, and labels the lab's namespace.
func (k *Kubernetes) RegisterWebhook(ctx context.Context, webhook Webhook) error {
	manifest, err := os.ReadFile(k.lab.Path(filepath.Join("deploy", "webhook.yaml")))
	if err != nil {
		return err
	}
	var configuration struct {
		Metadata object   `json:"metadata"`
		Webhooks []object `json:"webhooks"`
	}
	if err := yaml.Unmarshal(manifest, &configuration); err != nil {
		return err
	}
	configuration.Webhooks[0]["clientConfig"] = object{"url": webhook.URL(), "caBundle": webhook.identity.pem}
	return errors.Join(k.Label(ctx, Namespace, "true"), k.Call(ctx, http.MethodPost, webhooksPath+"?fieldValidation=Strict", configuration, nil))
}

// Label sets the label by which a namespace consents to changes of its pods. Nil removes it.
func (k *Kubernetes) Label(ctx context.Context, namespace string, value any) error {
	patch := object{"metadata": object{"labels": object{kube.InjectLabel: value}}}
	return k.Call(ctx, http.MethodPatch, "/api/v1/namespaces/"+namespace, patch, nil)
}

// RemoveWebhook undoes RegisterWebhook.
func (k *Kubernetes) RemoveWebhook(ctx context.Context) error {
	return k.Call(ctx, http.MethodDelete, webhooksPath+"/slotwise", nil, nil)
}
