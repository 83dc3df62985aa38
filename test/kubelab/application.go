package kubelab

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	core "k8s.io/api/core/v1"

	"slotwise/test/lab"
)

const jobsJarInImage, sharedInPod = "/opt/flink/usrlib/slotwise-jobs.jar", "/shared"

// ApplicationSpec is a job in native application mode, with no spare slot.
type ApplicationSpec struct {
	Namespace, Name, Flink string
	// IsSQL runs the job's twin.
	IsSQL               bool
	TaskManagers, Slots int
	// CPU is that of a TaskManager.
	CPU    lab.CPU
	Config lab.Config
	// Partitions are 8 if this is 0. History is how many old records the topic has before the job starts.
	Partitions, History int
}

// Application is the job Orders of test/jobs, with its topics.
type Application struct {
	ApplicationSpec
	lab.Job
	*Feeder
	REST *lab.Flink

	cluster *Cluster
	// dir has the checkpoints and the source's positions. Pods have it as a volume.
	dir string
}

// NewFlinkNamespace has the service account that Flink's manual asks for.
func (c *Cluster) NewFlinkNamespace(ctx context.Context, name string) error {
	err := errors.Join(c.Create(ctx, "namespaces", object{"metadata": object{"name": name}}), c.CreateAccount(ctx, name, lab.FlinkAccount))
	_, bindErr := c.Kubectl(ctx, "create", "rolebinding", "flink", "--namespace", name, "--clusterrole=edit", "--serviceaccount="+name+":"+lab.FlinkAccount)
	return errors.Join(err, bindErr)
}

// Submit has Flink's own client create the cluster. Its feeder sends nothing yet.
func (c *Cluster) Submit(ctx context.Context, spec ApplicationSpec) (a *Application, err error) {
	a = &Application{ApplicationSpec: spec, cluster: c}
	a.dir, err = c.newSharedDir(spec.Name)
	if err != nil {
		return nil, err
	}
	a.Feeder, err = c.kafka.startFeeder(ctx, filepath.Base(a.dir), cmp.Or(spec.Partitions, usualPartitions))
	if err != nil {
		return nil, err
	}
	_, topicErr := kadm.NewClient(a.client).CreateTopic(ctx, 1, 1, nil, a.outputTopic())
	home, homeErr := lab.Installed("flink-home-" + spec.Flink)
	if err := errors.Join(topicErr, homeErr, a.sendHistory(ctx, spec.History)); err != nil {
		return nil, err
	}
	if err := errors.Join(a.writePodTemplate(), a.share(positionsFile, 8*a.partitions), a.share(ailmentFile, 1)); err != nil {
		return nil, err
	}
	arguments := []string{"run", "--target", "kubernetes-application", "--class", "slotwise.jobs." + a.class()}
	if strings.HasPrefix(spec.Flink, "1.") {
		arguments[0] = "run-application"
	}
	for key, value := range a.config() {
		arguments = append(arguments, "-D"+key+"="+value)
	}
	arguments = append(arguments, "local://"+jobsJarInImage, brokerAddress, a.topic, a.outputTopic(), sharedInPod)
	quick := []string{"FLINK_LOG_DIR=" + a.dir, "JAVA_TOOL_OPTIONS=-XX:TieredStopAtLevel=1"}
	_, err = c.Run(ctx, quick, filepath.Join(home, "bin/flink"), arguments...)
	return a, err
}

// share makes a file of zeros that the job may write to.
func (a *Application) share(name string, size int) error {
	path := filepath.Join(a.dir, name)
	return errors.Join(os.WriteFile(path, make([]byte, size), 0o600), os.Chmod(path, 0o666))
}

func (a *Application) class() string {
	if a.IsSQL {
		return "OrdersSql"
	}
	return "Orders"
}

func (a *Application) outputTopic() string { return a.topic + "-totals" }

func (a *Application) config() lab.Config {
	config := lab.Config{
		"kubernetes.config.file": a.cluster.Kubeconfig, "kubernetes.namespace": a.Namespace, "kubernetes.cluster-id": a.Name,
		"kubernetes.container.image.ref": FlinkImage(a.Flink), "kubernetes.service-account": lab.FlinkAccount,
		"kubernetes.pod-template-file.default": filepath.Join(a.dir, "pod.json"),

		// Each start runs several short JVMs, and a small limit would stretch that to minutes.
		"kubernetes.jobmanager.cpu.amount": "0.05", "kubernetes.jobmanager.cpu.limit-factor": "40",
		"jobmanager.memory.process.size": "1024m",

		"kubernetes.taskmanager.node-selector":    poolKey + ":" + workerPool,
		"kubernetes.taskmanager.tolerations":      "key:" + poolKey + ",operator:Exists",
		"kubernetes.taskmanager.cpu.amount":       fmt.Sprint(a.CPU.Request),
		"kubernetes.taskmanager.cpu.limit-factor": fmt.Sprint(a.CPU.Limit / a.CPU.Request),
		"taskmanager.memory.process.size":         "1728m",
		"taskmanager.numberOfTaskSlots":           fmt.Sprint(a.Slots),
		"parallelism.default":                     fmt.Sprint(a.TaskManagers * a.Slots),

		"state.backend.type":                  "rocksdb",
		"execution.checkpointing.incremental": "true",
		"execution.checkpointing.interval":    "20s",
		"execution.checkpointing.dir":         "file://" + sharedInPod + "/checkpoints",

		// On a fraction of a core the optimising compiler works for minutes, and takes more CPU than the job.
		"env.java.opts.jobmanager": "-XX:TieredStopAtLevel=1", "env.java.opts.taskmanager": "-XX:TieredStopAtLevel=1",
	}
	maps.Copy(config, a.Config)
	return config
}

func (a *Application) writePodTemplate() error {
	template, err := json.Marshal(object{"apiVersion": "v1", "kind": "Pod", "metadata": object{"name": "template"}, "spec": object{
		"volumes":    []object{{"name": "shared", "hostPath": object{"path": a.dir}}},
		"containers": []object{{"name": "flink-main-container", "volumeMounts": []object{{"name": "shared", "mountPath": sharedInPod}}}},
	}})
	return errors.Join(err, os.WriteFile(filepath.Join(a.dir, "pod.json"), template, 0o600))
}

// AwaitStart waits until all of the job's tasks run.
func (a *Application) AwaitStart(ctx context.Context) error {
	url, err := a.cluster.URLOf(ctx, a.Namespace, a.Name+"-rest", 8081)
	if err != nil {
		return err
	}
	a.REST, err = a.cluster.Lab.FlinkAt(url)
	if err != nil {
		return err
	}
	a.Job, err = a.REST.AwaitOnlyJob(ctx, a.class())
	if err != nil {
		return err
	}
	_, err = a.AwaitRunning(ctx)
	return err
}

// Pods are the cluster's of one component, less those that are being deleted.
func (a *Application) Pods(ctx context.Context, component string) ([]core.Pod, error) {
	pods, err := a.cluster.Pods(ctx, a.Namespace, "app="+a.Name+",component="+component)
	return slices.DeleteFunc(pods, func(pod core.Pod) bool { return pod.DeletionTimestamp != nil }), err
}

type checkpoint struct {
	ID    int64
	Bytes int64 `json:"state_size"`
}

func (a *Application) lastCheckpoint(ctx context.Context) (checkpoint, error) {
	var checkpoints struct {
		Latest struct{ Completed checkpoint }
	}
	err := a.REST.Get(ctx, "/jobs/"+a.ID+"/checkpoints", &checkpoints)
	return checkpoints.Latest.Completed, err
}

// StateBytes is the whole size of the last checkpoint, by Flink's own account.
func (a *Application) StateBytes(ctx context.Context) (int64, error) {
	last, err := a.lastCheckpoint(ctx)
	return last.Bytes, err
}

// Delete waits until the pods are gone, and frees the disk.
func (a *Application) Delete(ctx context.Context) error {
	a.stop()
	_, topicsErr := kadm.NewClient(a.client).DeleteTopics(ctx, a.topic, a.outputTopic())
	err := errors.Join(topicsErr, a.cluster.Call(ctx, http.MethodDelete, "/apis/apps/v1/namespaces/"+a.Namespace+"/deployments/"+a.Name, nil, nil))
	if err != nil {
		return err
	}
	return errors.Join(a.cluster.awaitGone(ctx, a.Namespace, "app="+a.Name), os.RemoveAll(a.dir))
}

// awaitGone deletes pods with the shortest grace, until no owner brings them back.
func (c *Cluster) awaitGone(ctx context.Context, namespace, selector string) error {
	return lab.Await(ctx, 2*time.Minute, func() error {
		pods, err := c.Pods(ctx, namespace, selector)
		for _, pod := range pods {
			deletion := c.Call(ctx, http.MethodDelete, "/api/v1/namespaces/"+namespace+"/pods/"+pod.Name+"?gracePeriodSeconds=1", nil, nil)
			err = errors.Join(err, fmt.Errorf("the pod %s is still there", pod.Name), deletion)
		}
		return err
	})
}
