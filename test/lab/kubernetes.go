package lab

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-resty/resty/v2"
	"k8s.io/client-go/tools/clientcmd"
	kubeconfig "k8s.io/client-go/tools/clientcmd/api"
)

// Kubernetes is a real etcd, kube-apiserver and Metrics-Server, with the lab's nodes registered.
type Kubernetes struct {
	APIServer, MetricsServer *Process
	// Kubeconfig is the path of the administrator's.
	Kubeconfig string

	lab                                        *Lab
	admin                                      *resty.Client
	serviceKubeconfig                          string
	apiServerArguments, metricsServerArguments []string
	serving                                    identity
	// pods are those that the lab has created.
	pods map[podObject]bool
}

// StartControlPlane starts only etcd and the apiserver, and registers no node.
func (l *Lab) StartControlPlane(ctx context.Context) (k *Kubernetes, err error) {
	k, err = l.startControlPlane(ctx, nil,
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
		"--service-cluster-ip-range=127.0.1.0/24", "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition")
	if err != nil {
		return nil, err
	}
	return k, k.grantServiceItsRole(ctx)
}

// StartControlPlaneForKubelets starts all parts of one, for a lab with a Network of its own that has the address.
func (l *Lab) StartControlPlaneForKubelets(ctx context.Context, address net.IP, services netip.Prefix) (*Kubernetes, error) {
	ownService := services.Addr().Next().AsSlice()
	k, err := l.startControlPlane(ctx, []net.IP{address, ownService},
		"--advertise-address="+address.String(), "--service-cluster-ip-range="+services.String(),
		"--kubelet-preferred-address-types=InternalIP")
	if err != nil {
		return nil, err
	}
	_, err = l.Start("kube-controller-manager", "kube-controller-manager", "--kubeconfig="+k.Kubeconfig,
		"--secure-port=0", "--leader-elect=false", "--flex-volume-plugin-dir="+filepath.Join(l.Dir, "flex"),
		"--root-ca-file="+k.serving.certFile, "--service-account-private-key-file="+k.serving.keyFile)
	return k, errors.Join(err, k.StartScheduler(), k.registerMetricsServer(ctx, k.Kubeconfig), k.StartMetricsServer())
}

// StartScheduler starts the real kube-scheduler, and does not wait for it.
func (k *Kubernetes) StartScheduler() error {
	_, err := k.lab.Start("kube-scheduler", "kube-scheduler", "--kubeconfig="+k.Kubeconfig, "--secure-port=0", "--leader-elect=false",
		// It can try a pod before its own cache has the change that it woke up for, and would then wait five minutes.
		"--pod-max-in-unschedulable-pods-duration=5s")
	return err
}

// StartKubernetes returns once Metrics-Server has a reading of each node.
func (l *Lab) StartKubernetes(ctx context.Context) (*Kubernetes, error) {
	k, err := l.StartControlPlane(ctx)
	if err != nil {
		return nil, err
	}
	for _, node := range l.Nodes {
		if err := k.Register(ctx, node); err != nil {
			return nil, err
		}
	}
	if err := k.registerMetricsServer(ctx, k.Kubeconfig); err != nil {
		return nil, err
	}
	if err := k.StartMetricsServer(); err != nil {
		return nil, err
	}
	return k, k.MetricsServer.Await(ctx, func() error {
		var list struct{ Items []any }
		if err := k.Call(ctx, http.MethodGet, NodeMetricsPath, nil, &list); err != nil || len(list.Items) == len(l.Nodes) {
			return err
		}
		return fmt.Errorf("%d of %d nodes have a reading", len(list.Items), len(l.Nodes))
	})
}

// Flags make the service read this cluster, with no more rights than deploy/rbac.yaml grants.
func (k *Kubernetes) Flags() []string { return []string{"--kubeconfig", k.serviceKubeconfig} }

// AdminFlags give a command the rights of the cluster's administrator.
func (k *Kubernetes) AdminFlags() []string { return []string{"--kubeconfig", k.Kubeconfig} }

// Helm runs helm as the cluster's administrator.
func (k *Kubernetes) Helm(ctx context.Context, arguments ...string) (string, error) {
	home := filepath.Join(k.lab.Dir, "helm")
	environment := []string{"HELM_CACHE_HOME=" + home, "HELM_CONFIG_HOME=" + home, "HELM_DATA_HOME=" + home}
	return k.lab.Output(ctx, environment, "helm", append(arguments, k.AdminFlags()...)...)
}

// Call sends JSON to the apiserver as its administrator, and decodes the reply. Either may be nil.
func (k *Kubernetes) Call(ctx context.Context, method, path string, body, reply any) error {
	contentType := "application/json"
	if method == http.MethodPatch {
		contentType = "application/merge-patch+json"
	}
	return check(k.admin.R().SetContext(ctx).SetHeader("Content-Type", contentType).SetBody(body).SetResult(reply).Execute(method, path))
}

func (l *Lab) startControlPlane(ctx context.Context, moreIPs []net.IP, flags ...string) (k *Kubernetes, err error) {
	k = &Kubernetes{lab: l, pods: map[podObject]bool{}}
	etcd, peer, address := "http://"+FreeAddress(), "http://"+FreeAddress(), FreeAddress()
	_, err = l.Start("etcd", "etcd", "--data-dir", filepath.Join(l.Dir, "etcd"),
		"--listen-client-urls", etcd, "--advertise-client-urls", etcd,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer)
	if err != nil {
		return nil, err
	}

	serving, servingErr := l.newIdentity("kubernetes.default.svc", moreIPs...)
	proxy, proxyErr := l.newIdentity("front-proxy")
	adminToken, serviceToken := rand.Text(), rand.Text()
	tokenFile := filepath.Join(l.Dir, "tokens.csv")
	tokens := fmt.Sprintf("%s,admin,admin,system:masters\n%s,system:serviceaccount:slotwise:slotwise,slotwise\n", adminToken, serviceToken)
	k.Kubeconfig = filepath.Join(l.Dir, "admin.kubeconfig")
	k.serviceKubeconfig = filepath.Join(l.Dir, "slotwise.kubeconfig")
	err = errors.Join(servingErr, proxyErr,
		os.WriteFile(tokenFile, []byte(tokens), 0o600),
		writeKubeconfig(k.Kubeconfig, address, serving, adminToken),
		writeKubeconfig(k.serviceKubeconfig, address, serving, serviceToken))
	if err != nil {
		return nil, err
	}

	k.serving = serving
	k.apiServerArguments = append(slices.Clip(flags), "--etcd-servers="+etcd, "--secure-port="+portOf(address),
		"--tls-cert-file="+serving.certFile, "--tls-private-key-file="+serving.keyFile,
		"--token-auth-file="+tokenFile, "--authorization-mode=RBAC", "--client-ca-file="+serving.certFile,
		"--service-account-issuer=lab", "--service-account-key-file="+serving.keyFile,
		"--service-account-signing-key-file="+serving.keyFile,
		"--feature-gates=WatchList=false", // etcd 3.4 can't serve it.
		"--requestheader-client-ca-file="+proxy.certFile, "--requestheader-allowed-names=front-proxy",
		"--requestheader-username-headers=X-Remote-User",
		"--requestheader-group-headers=X-Remote-Group", "--requestheader-extra-headers-prefix=X-Remote-Extra-",
		"--proxy-client-cert-file="+proxy.certFile, "--proxy-client-key-file="+proxy.keyFile)
	k.admin = newRESTClient("https://" + address).SetTransport(l.Network.Transport())
	k.admin.SetRootCertificateFromString(string(serving.pem)).SetAuthToken(adminToken)
	return k, k.StartAPIServer(ctx)
}

// StartAPIServer starts it again after a kill.
func (k *Kubernetes) StartAPIServer(ctx context.Context) (err error) {
	k.APIServer, err = k.lab.Start("kube-apiserver", "kube-apiserver", k.apiServerArguments...)
	if err != nil {
		return err
	}
	return k.APIServer.Await(ctx, func() error {
		return errors.Join(
			k.Call(ctx, http.MethodGet, "/readyz", nil, nil),
			k.Call(ctx, http.MethodGet, "/api/v1/namespaces/"+Namespace, nil, nil))
	})
}

func writeKubeconfig(path, address string, server identity, token string) error {
	return clientcmd.WriteToFile(kubeconfig.Config{
		Clusters:       map[string]*kubeconfig.Cluster{"lab": {Server: "https://" + address, CertificateAuthorityData: server.pem}},
		AuthInfos:      map[string]*kubeconfig.AuthInfo{"lab": {Token: token}},
		Contexts:       map[string]*kubeconfig.Context{"lab": {Cluster: "lab", AuthInfo: "lab"}},
		CurrentContext: "lab",
	}, path)
}
