package kubelab

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime"
	"time"

	core "k8s.io/api/core/v1"

	"slotwise/test/lab"
)

// Repository is where PushSlotwise puts the image.
const Repository = Registry + "/slotwise"

// Chart is the path of the chart in a checkout.
const Chart = "deploy/helm/slotwise"

// Release is the name of the chart's release, and of its namespace.
const Release = "slotwise"

// PushSlotwise runs make image in a checkout. All that it downloads must be in the caches by now.
func (c *Cluster) PushSlotwise(ctx context.Context, checkout, tag string) error {
	_, err := c.Run(ctx, []string{"DOCKER_CONFIG=" + c.Lab.Dir, "GOPROXY=off"},
		"make", "--directory", checkout, "image", "PUSH="+Repository+":"+tag, "ARCHITECTURES="+runtime.GOARCH)
	return err
}

// AddStorage makes a default StorageClass if there is none, and one more volume of it, as the cluster has no provisioner.
func (c *Cluster) AddStorage(ctx context.Context) error {
	const classes = "/apis/storage.k8s.io/v1/storageclasses"
	dir, err := c.newSharedDir("volume")
	if c.Call(ctx, http.MethodGet, classes+"/local", nil, nil) != nil {
		err = errors.Join(err, c.Call(ctx, http.MethodPost, classes, object{
			"metadata":    object{"name": "local", "annotations": object{"storageclass.kubernetes.io/is-default-class": "true"}},
			"provisioner": "kubernetes.io/no-provisioner", "volumeBindingMode": "WaitForFirstConsumer",
		}, nil))
	}
	onSystem := object{"matchExpressions": []object{{"key": core.LabelHostname, "operator": "In", "values": []string{System}}}}
	return errors.Join(err, c.Create(ctx, "persistentvolumes", object{"metadata": object{"generateName": "local-"}, "spec": object{
		"storageClassName": "local", "capacity": object{"storage": "10Gi"}, "accessModes": []string{"ReadWriteOnce"},
		"local": object{"path": dir}, "nodeAffinity": object{"required": object{"nodeSelectorTerms": []object{onSystem}}},
	}}))
}

// Install runs the README's helm command, and returns what it printed. The verb is install or upgrade.
func (c *Cluster) Install(ctx context.Context, verb, chart string, more ...string) (string, error) {
	arguments := []string{verb, Release, chart, "--namespace", Release, "--create-namespace", "--set", "image.repository=" + Repository}
	output, err := c.Helm(ctx, append(arguments, more...)...)
	if err != nil {
		err = fmt.Errorf("helm %s: %w:\n%s", verb, err, output)
	}
	return output, err
}

// InstallFor builds and installs this checkout's Slotwise, and makes a labelled namespace for Flink.
func (c *Cluster) InstallFor(ctx context.Context, namespace string, more ...string) (*lab.Service, error) {
	if err := errors.Join(c.PushSlotwise(ctx, c.Lab.Path("."), "0.1.0"), c.AddStorage(ctx), c.NewFlinkNamespace(ctx, namespace)); err != nil {
		return nil, err
	}
	if _, err := c.Install(ctx, "install", c.Lab.Path(Chart), more...); err != nil {
		return nil, err
	}
	service, err := c.AwaitRelease(ctx)
	return service, errors.Join(err, c.Label(ctx, namespace, "true"))
}

// AwaitRelease waits until only the newest replicas run, and they have readings. It returns their Service, with the admin's token.
func (c *Cluster) AwaitRelease(ctx context.Context) (*lab.Service, error) {
	if _, err := c.Kubectl(ctx, "rollout", "status", "deployment", Release, "--namespace", Release, "--timeout=4m"); err != nil {
		return nil, err
	}
	var tokens core.Secret
	url, err := c.URLOf(ctx, Release, Release, 8470)
	if err := errors.Join(err, c.Call(ctx, http.MethodGet, "/api/v1/namespaces/"+Release+"/secrets/"+Release+"-tokens", nil, &tokens)); err != nil {
		return nil, err
	}
	service := c.Lab.ServiceAt(url, string(tokens.Data["admin"]))
	return service, lab.Await(ctx, 2*time.Minute, func() error {
		nodes, err := service.Nodes(ctx)
		for _, worker := range c.Workers {
			if err == nil && nodes[worker.Name].Usage == nil {
				return fmt.Errorf("node %s has no reading", worker.Name)
			}
		}
		return err
	})
}

// Slotwise runs the command-line client against the service.
func (c *Cluster) Slotwise(ctx context.Context, service *lab.Service, arguments ...string) (string, error) {
	return c.Run(ctx, []string{"SLOTWISE_TOKEN=" + service.Token()}, c.Lab.Binary(), append(arguments, "--server", service.URL)...)
}
