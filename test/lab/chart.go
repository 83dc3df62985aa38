package lab

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"
)

// Helm runs helm as the cluster's administrator.
func (k *Kubernetes) Helm(ctx context.Context, arguments ...string) (string, error) {
	home := filepath.Join(k.lab.Dir, "helm")
	environment := []string{"HELM_CACHE_HOME=" + home, "HELM_CONFIG_HOME=" + home, "HELM_DATA_HOME=" + home}
	return k.lab.Output(ctx, environment, "helm", append(arguments, "--kubeconfig", k.adminKubeconfig)...)
}

// RunRelease does a kubelet's part for the chart's Deployment: it runs the binary with the pod's
// arguments, volumes and service account, at the cluster IP of its Service. Postgres is a private one.
// It needs root, for the port 443.
func (k *Kubernetes) RunRelease(ctx context.Context, namespace, name string) (*Service, error) {
	var deployment apps.Deployment
	var front core.Service
	var tokens core.Secret
	in := "/v1/namespaces/" + namespace
	hostname, err := os.Hostname()
	err = errors.Join(err,
		k.Call(ctx, http.MethodGet, "/apis/apps"+in+"/deployments/"+name, nil, &deployment),
		k.Call(ctx, http.MethodGet, "/api"+in+"/services/"+name, nil, &front),
		k.Call(ctx, http.MethodGet, "/api"+in+"/secrets/"+name+"-tokens", nil, &tokens))
	if err != nil {
		return nil, err
	}
	pod := deployment.Spec.Template.Spec
	root := filepath.Join(k.lab.Dir, "pod")
	ip := front.Spec.ClusterIP
	if !strings.HasPrefix(ip, "127.") {
		return nil, fmt.Errorf("the cluster IP %q is not on loopback", ip)
	}
	for i, mount := range pod.Containers[0].VolumeMounts {
		if err := k.mount(ctx, "/api"+in, pod.Volumes[i], filepath.Join(root, mount.MountPath)); err != nil {
			return nil, err
		}
	}
	kubeconfig, err := k.kubeconfigOf(ctx, namespace, pod.ServiceAccountName)
	if err != nil {
		return nil, err
	}
	s := &Service{URL: "http://" + ip + ":8470", lab: k.lab}
	hosts := fmt.Sprintf("127.0.0.1 localhost %s\n%s %s.%s.svc\n", hostname, ip, name, namespace)
	if err := os.WriteFile(k.hostsFile(), []byte(hosts), 0o600); err != nil {
		return nil, err
	}
	// There is no proxy, so the process listens on the Service's own address and ports.
	local := []string{"=/", "=" + root + "/"}
	for _, port := range front.Spec.Ports {
		target := slices.IndexFunc(pod.Containers[0].Ports, func(p core.ContainerPort) bool { return p.Name == port.TargetPort.StrVal })
		local = append(local, fmt.Sprint("=:", pod.Containers[0].Ports[target].ContainerPort), fmt.Sprint("=", ip, ":", port.Port))
	}
	for _, argument := range pod.Containers[0].Args {
		s.arguments = append(s.arguments, strings.NewReplacer(local...).Replace(argument))
	}
	s.arguments = append(append(s.arguments, labTimes...), "--kubeconfig", kubeconfig, "--data-dir", filepath.Join(root, "data"))
	s.rest = newRESTClient(s.URL).SetAuthToken(string(tokens.Data["admin"]))
	return s, s.Start(ctx)
}

// hostsFile stands in for DNS in the JobManagers of pods, once a release runs.
func (k *Kubernetes) hostsFile() string { return filepath.Join(k.lab.Dir, "hosts") }

func (k *Kubernetes) mount(ctx context.Context, namespacePath string, volume core.Volume, dir string) (err error) {
	var secret core.Secret
	var config core.ConfigMap
	if volume.Secret != nil {
		err = k.Call(ctx, http.MethodGet, namespacePath+"/secrets/"+volume.Secret.SecretName, nil, &secret)
	} else {
		err = k.Call(ctx, http.MethodGet, namespacePath+"/configmaps/"+volume.ConfigMap.Name, nil, &config)
	}
	err = errors.Join(err, os.MkdirAll(dir, 0o700))
	for name, content := range secret.Data {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	for name, content := range config.Data {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	return err
}

func (k *Kubernetes) kubeconfigOf(ctx context.Context, namespace, account string) (string, error) {
	token, tokenErr := k.Token(ctx, namespace, account)
	config, err := clientcmd.LoadFromFile(k.serviceKubeconfig)
	if err := errors.Join(err, tokenErr); err != nil {
		return "", err
	}
	config.AuthInfos["lab"].Token = token
	path := filepath.Join(k.lab.Dir, "account.kubeconfig")
	return path, clientcmd.WriteToFile(*config, path)
}
