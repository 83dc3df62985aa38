package main

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/transport"

	"slotwise/flinkapi"
	"slotwise/internal/fleet"
	"slotwise/internal/identity"
	"slotwise/internal/protocol"
	"slotwise/internal/simulate/sweep"
	"slotwise/internal/source"
	"slotwise/internal/source/discovery"
	"slotwise/internal/source/flink"
	"slotwise/internal/source/kube"
	"slotwise/internal/source/nodeexporter"
	"slotwise/internal/store"
)

type sourceOptions struct {
	kubernetes            bool
	metricsServer         bool
	prometheus            prometheusOptions
	kubeconfig            string
	flink, nodeExporters  []string
	flinkTLS              transport.TLSConfig
	flinkTokenFile        string
	discover, discoverTLS bool
	discoverNamespaces    []string
	discoverSelector      string
}

func (o *sourceOptions) define(flags *pflag.FlagSet) {
	flags.StringVar(&o.kubeconfig, "kubeconfig", "", "the kubeconfig `file`; without it client-go's usual rules apply")
	flags.BoolVar(&o.kubernetes, "kubernetes", true, "read from Kubernetes if there is a kubeconfig or this is a pod")
	flags.StringArrayVar(&o.flink, "flink", nil, "a Flink cluster and its REST API, as `NAME=URL`, or as NAMESPACE/ID=URL on Kubernetes; repeatable")
	flags.BoolVar(&o.discoverTLS, "discover-tls", false, "reach the clusters found over TLS, with the --flink-* certificates and token")
	o.defineShared(flags)
}

// defineShared defines the flags that mean the same to serve and to report.
func (o *sourceOptions) defineShared(flags *pflag.FlagSet) {
	flags.BoolVar(&o.metricsServer, "metrics-server", true, "read the usage of nodes and pods from Metrics-Server")
	o.prometheus.define(flags)
	flags.StringArrayVar(&o.nodeExporters, "node-exporter", nil, "a node and its node_exporter, as `NODE=URL`; repeatable")
	flags.StringVar(&o.flinkTLS.CAFile, "flink-ca-file", "", "a PEM `file` of the authorities to trust for Flink")
	flags.StringVar(&o.flinkTLS.CertFile, "flink-cert-file", "", "a PEM `file` with the client certificate for Flink")
	flags.StringVar(&o.flinkTLS.KeyFile, "flink-key-file", "", "a PEM `file` with that certificate's key")
	flags.StringVar(&o.flinkTokenFile, "flink-token-file", "", "a `file` with a bearer token for Flink")
	flags.BoolVar(&o.discover, "discover", true, "find Flink clusters by their Services in Kubernetes")
	flags.StringSliceVar(&o.discoverNamespaces, "discover-namespace", nil, "a `namespace` to look in, in place of all; repeatable")
	flags.StringVar(&o.discoverSelector, "discover-selector", "", "a label `selector` that those Services must match")
}

// inputs are the sources, once their flags have been checked.
type inputs struct {
	// kubernetes and history are nil if there is no such source.
	kubernetes *kube.Cluster
	history    sweep.History

	ofNodes  []source.Source
	clusters []flinkCluster
	services *kube.FlinkServices
	// discoveryCredentials are nil unless they are to be sent to the clusters that are found.
	discoveryCredentials *flinkapi.Options
}

// build lists Kubernetes first, so that its description of a node wins over the others'.
func (o *sourceOptions) build(log *slog.Logger) (in inputs, err error) {
	if err := o.addKubernetes(&in, log); err != nil {
		return in, err
	}
	server, err := o.prometheus.connect()
	if err != nil {
		return in, err
	}
	if server != nil {
		in.ofNodes = append(in.ofNodes, server.Sources()...)
		in.history = server.History
	}
	exporters, err := eachNamed("--node-exporter", o.nodeExporters, nodeexporter.New)
	if err != nil {
		return in, err
	}
	in.ofNodes = append(in.ofNodes, exporters...)
	if len(in.ofNodes) == 0 {
		log.Warn("there is no source of readings, so Flink places all slots; pass --kubeconfig, --prometheus-url or --node-exporter")
	}
	credentials, err := o.flinkCredentials()
	if err != nil {
		return in, err
	}
	if o.discoverTLS {
		in.discoveryCredentials = credentials
	}
	in.clusters, err = o.flinkClusters(*credentials)
	return in, err
}

func (o *sourceOptions) addKubernetes(in *inputs, log *slog.Logger) error {
	if !o.kubernetes {
		return nil
	}
	cluster, err := kube.Connect(o.kubeconfig)
	if errors.Is(err, kube.ErrNotConfigured) && o.kubeconfig == "" {
		log.Info("running without Kubernetes", "reason", err)
		return nil
	}
	if err != nil {
		return fmt.Errorf("--kubeconfig: %w", err)
	}
	in.kubernetes = cluster
	in.ofNodes = slices.DeleteFunc(cluster.Sources(), func(s source.Source) bool { return s.ID.Kind == fleet.MetricsServer && !o.metricsServer })
	in.services, err = o.watchFlink(cluster)
	return err
}

// nameClusters fixes the configured names, so that no cluster on Kubernetes can get one.
func (in *inputs) nameClusters(names *identity.Names) {
	for _, cluster := range in.clusters {
		if cluster.name != "" {
			names.Fix(cluster.name, protocol.ClusterRef{})
		}
	}
	for i, cluster := range in.clusters {
		if cluster.name == "" {
			in.clusters[i].name = names.Of(cluster.ref)
		}
	}
}

// sources adds the Flink clusters, which need the database.
func (in *inputs) sources(database *store.Store, roster *identity.Roster) []source.Source {
	all := slices.Clone(in.ofNodes)
	for _, cluster := range in.clusters {
		all = append(all, flink.NewFollowing(cluster.name, cluster.endpoint, database.Background()))
	}
	if in.services != nil {
		all = append(all, discovery.New(in.services, database.Names, roster, discovery.Direct(in.discoveryCredentials)))
	}
	return all
}

// watchFlink returns nil if discovery is off.
func (o *sourceOptions) watchFlink(cluster *kube.Cluster) (*kube.FlinkServices, error) {
	if !o.discover {
		return nil, nil
	}
	for i, namespace := range o.discoverNamespaces {
		o.discoverNamespaces[i] = strings.TrimSpace(namespace)
		if len(validation.IsDNS1123Label(o.discoverNamespaces[i])) > 0 {
			return nil, fmt.Errorf("--discover-namespace: %q is not the name of a namespace", namespace)
		}
	}
	services, err := cluster.WatchFlink(o.discoverNamespaces, o.discoverSelector)
	if err != nil {
		return nil, fmt.Errorf("--discover-selector: %w", err)
	}
	return services, nil
}

func (o *sourceOptions) flinkCredentials() (*flinkapi.Options, error) {
	if (o.flinkTLS.CertFile == "") != (o.flinkTLS.KeyFile == "") {
		return nil, errors.New("--flink-cert-file and --flink-key-file: give both or neither")
	}
	tls, err := transport.TLSConfigFor(&transport.Config{TLS: o.flinkTLS})
	if err != nil {
		return nil, fmt.Errorf("--flink-ca-file, --flink-cert-file or --flink-key-file: %w", err)
	}
	options := &flinkapi.Options{TLS: tls}
	if o.flinkTokenFile != "" {
		token, err := os.ReadFile(o.flinkTokenFile)
		if err != nil {
			return nil, fmt.Errorf("--flink-token-file: %w", err)
		}
		options.BearerToken = strings.TrimSpace(string(token))
	}
	return options, nil
}

type flinkCluster struct {
	// name is empty until nameClusters, for a cluster that is given by its ref.
	name     string
	ref      protocol.ClusterRef
	endpoint *flink.Endpoint
}

func (o *sourceOptions) flinkClusters(options flinkapi.Options) ([]flinkCluster, error) {
	return eachNamed("--flink", o.flink, func(name, url string) (flinkCluster, error) {
		endpoint, err := flink.NewEndpoint(url, options)
		namespace, id, isRef := strings.Cut(name, "/")
		if isRef && len(validation.IsDNS1123Label(namespace)) == 0 && protocol.IsClusterName(id) {
			return flinkCluster{ref: protocol.ClusterRef{Namespace: namespace, ClusterID: id}, endpoint: endpoint}, err
		}
		if !protocol.IsClusterName(name) {
			return flinkCluster{}, errors.New("the name " + protocol.ClusterNameRule)
		}
		return flinkCluster{name: name, endpoint: endpoint}, err
	})
}

func eachNamed[T any](flag string, pairs []string, build func(name, url string) (T, error)) ([]T, error) {
	var all []T
	seen := map[string]bool{}
	for i, pair := range pairs {
		name, url, found := strings.Cut(pair, "=")
		// A bare URL may hold a password, so it is not repeated.
		name = strings.TrimSpace(name)
		if !found || name == "" || strings.Contains(name, "://") {
			return nil, fmt.Errorf("%s: value %d must look like NAME=URL", flag, i+1)
		}
		if seen[name] {
			return nil, fmt.Errorf("%s: %q is given twice", flag, name)
		}
		built, err := build(name, strings.TrimSpace(url))
		if err != nil {
			return nil, fmt.Errorf("%s %s: %w", flag, name, err)
		}
		seen[name] = true
		all = append(all, built)
	}
	return all, nil
}
