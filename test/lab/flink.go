package lab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strconv"

	"github.com/go-resty/resty/v2"

	"slotwise/flinkapi"
)

// The cluster that the lab runs has this name, and one TaskManager of this many slots on each node.
const (
	Cluster      = "lab"
	SlotsPerNode = 4
)

// JobsJar has the classes of test/jobs.
const JobsJar = "test/jobs/target/slotwise-jobs.jar"

// Config is Flink's configuration.
type Config map[string]string

// Flink is a session cluster on the unmodified flink-dist jar.
type Flink struct {
	URL        string
	Client     *flinkapi.Client
	JobManager *Process

	lab          *Lab
	rest         *resty.Client
	classPath    string
	entrypoint   string
	base         Config
	jarID        string
	taskManagers map[*Node]*Process
	standby      *standbyJobManager
}

// TaskManagerID is the id of the node's TaskManager, and the name of its pod.
func (n *Node) TaskManagerID() string { return "tm-" + n.Name }

func (l *Lab) newFlink(version, restHost string) (*Flink, error) {
	home, err := Installed("flink-" + version)
	if err != nil {
		return nil, err
	}
	f := &Flink{lab: l, classPath: home + "/*:" + l.Path(JobsJar), base: baseConfig(restHost), taskManagers: map[*Node]*Process{}}
	return f, f.UseRESTPort(FreePort())
}

// RESTPort is the port in URL.
func (f *Flink) RESTPort() string { return f.base["rest.port"] }

// UseRESTPort sets the port of the next JobManager. A service that was given another port can't poll that one.
func (f *Flink) UseRESTPort(port string) (err error) {
	f.base["rest.port"] = port
	f.URL = "http://" + f.base["rest.address"] + ":" + port
	f.rest = newRESTClient(f.URL)
	f.Client, err = flinkapi.New(f.URL, flinkapi.Options{})
	return err
}

// NewFlink starts a standalone TaskManager on each of the nodes, or on all. They wait for StartJobManager.
func (l *Lab) NewFlink(version string, nodes ...*Node) (*Flink, error) {
	return l.NewFlinkWith(version, nil, nodes...)
}

// NewFlinkWith is NewFlink with more configuration for all of the cluster's processes.
func (l *Lab) NewFlinkWith(version string, config Config, nodes ...*Node) (*Flink, error) {
	f, err := l.newFlink(version, "127.0.0.1")
	if err != nil {
		return nil, err
	}
	maps.Copy(f.base, config)
	f.entrypoint = "org.apache.flink.runtime.entrypoint.StandaloneSessionClusterEntrypoint"
	if len(nodes) == 0 {
		nodes = l.Nodes
	}
	for _, node := range nodes {
		if err := f.RestartTaskManager(node); err != nil {
			return nil, err
		}
	}
	return f, nil
}

// RestartTaskManager kills any TaskManager of the node, as a reboot would, and starts one. It does not wait for it.
func (f *Flink) RestartTaskManager(node *Node) error {
	if old := f.taskManagers[node]; old != nil {
		old.Kill()
	}
	options := []string{"-Xms768m", "-Xmx768m"}
	if f.lab.UsesProbe {
		options = append(options, f.lab.AgentOption())
	}
	command, err := f.command("org.apache.flink.runtime.taskexecutor.TaskManagerRunner", Config{
		"taskmanager.host": node.Address, "taskmanager.bind-host": node.Address, "taskmanager.resource-id": node.TaskManagerID(),
	}, options...)
	if err != nil {
		return err
	}
	f.taskManagers[node], err = node.Start(Work{Name: node.TaskManagerID()}, command...)
	return err
}

// AgentOption loads the hook into a JVM.
func (l *Lab) AgentOption() string {
	return "-javaagent:" + l.released("slotwise-hook.jar", "hook/target")
}

// ServingSeconds is, by thread, the CPU time that the TaskManagers have spent on the JobManager's calls and
// requests for metrics. Whatever Slotwise's polls cost a TaskManager is in it.
func (f *Flink) ServingSeconds() (byThread map[int]float64, err error) {
	byThread = map[int]float64{}
	for _, taskManager := range f.taskManagers {
		err = errors.Join(err, ThreadSeconds(taskManager.handle.Pid, "flink-", byThread))
	}
	return byThread, err
}

// StartJobManager replaces any running JobManager, and waits for the TaskManagers to join it. The
// hook is loaded if the config has slotwise.url.
func (f *Flink) StartJobManager(ctx context.Context, config Config) error {
	return f.lab.Unthrottled(func() error { return f.StartJobManagerWithinBudgets(ctx, config) })
}

// StartJobManagerWithinBudgets is slower than StartJobManager, but leaves the readings of the nodes true.
func (f *Flink) StartJobManagerWithinBudgets(ctx context.Context, config Config) (err error) {
	if f.JobManager != nil {
		f.JobManager.Kill()
	}
	f.JobManager, err = f.launchJobManager(f.entrypoint, config)
	if err != nil {
		return err
	}
	if err := f.JobManager.Await(ctx, func() error { return f.allSlotsFree(ctx) }); err != nil {
		return err
	}
	var upload struct{ Filename string }
	err = check(f.rest.R().SetContext(ctx).SetFile("jarfile", f.lab.Path(JobsJar)).SetResult(&upload).Post("/jars/upload"))
	f.jarID = filepath.Base(upload.Filename)
	return err
}

// StartApplication replaces any running JobManager with one in application mode, and waits until it lists its job.
func (f *Flink) StartApplication(ctx context.Context, config Config, spec JobSpec) (job Job, err error) {
	if f.JobManager != nil {
		f.JobManager.Kill()
	}
	config = maps.Clone(config)
	maps.Copy(config, spec.Config)
	arguments := append([]string{"--job-classname", "slotwise.jobs." + spec.Class}, spec.Arguments...)
	f.JobManager, err = f.launchJobManager("org.apache.flink.container.entrypoint.StandaloneApplicationClusterEntryPoint", config, arguments...)
	if err != nil {
		return job, err
	}
	return f.AwaitOnlyJob(ctx, spec.Class)
}

// FlinkAt is a cluster that something else runs. It serves only to follow jobs.
func (l *Lab) FlinkAt(url string) (f *Flink, err error) {
	f = &Flink{URL: url, lab: l, rest: newRESTClient(url).SetTransport(l.Network.Transport())}
	f.Client, err = flinkapi.New(url, flinkapi.Options{Transport: l.Network.Transport()})
	return f, err
}

// AwaitOnlyJob waits until a cluster in application mode lists its job.
func (f *Flink) AwaitOnlyJob(ctx context.Context, class string) (job Job, err error) {
	err = f.JobManager.Await(ctx, func() error {
		jobs, err := f.Client.Jobs(ctx)
		if len(jobs) == 0 {
			return errors.Join(errors.New("it lists no job"), err)
		}
		job = Job{ID: jobs[0].ID, class: class, flink: f}
		return nil
	})
	return job, err
}

// jobManagerOptions have the quick compiler alone, which starts it sooner and leaves more of the machine to the nodes.
func jobManagerOptions() []string { return []string{"-Xmx512m", "-XX:TieredStopAtLevel=1"} }

func (f *Flink) launchJobManager(entrypoint string, config Config, arguments ...string) (*Process, error) {
	options := jobManagerOptions()
	if config["slotwise.url"] != "" {
		options = append(options, f.lab.AgentOption())
	}
	command, err := f.command(entrypoint, config, options...)
	if err != nil {
		return nil, err
	}
	return f.lab.Start("jobmanager", command[0], append(command[1:], arguments...)...)
}

// Get decodes a reply of the REST API.
func (f *Flink) Get(ctx context.Context, path string, reply any) error {
	return check(f.rest.R().SetContext(ctx).SetResult(reply).Get(path))
}

// TaskManagerMetrics is Flink's list of the names of a TaskManager's metrics.
func (f *Flink) TaskManagerMetrics(ctx context.Context, id string) (string, error) {
	reply, err := f.rest.R().SetContext(ctx).Get("/taskmanagers/" + id + "/metrics")
	return reply.String(), check(reply, err)
}

func (f *Flink) allSlotsFree(ctx context.Context) error {
	taskManagers, err := f.Client.TaskManagers(ctx)
	free := 0
	for _, tm := range taskManagers {
		free += tm.FreeSlots
	}
	slotsOfEach, _ := strconv.Atoi(f.base["taskmanager.numberOfTaskSlots"])
	if all := len(f.taskManagers) * slotsOfEach; err == nil && free != all {
		return fmt.Errorf("%d of %d slots are free", free, all)
	}
	return err
}

// command does the work of Flink's start scripts, which the installed package lacks.
func (f *Flink) command(mainClass string, extra Config, options ...string) ([]string, error) {
	dir, err := os.MkdirTemp(f.lab.Dir, "conf-")
	if err != nil {
		return nil, err
	}
	config := maps.Clone(f.base)
	maps.Copy(config, extra)
	content, err := json.Marshal(config)
	if err != nil {
		return nil, err
	}
	command := append([]string{"env", "FLINK_CONF_DIR=" + dir, "java", "-cp", f.classPath,
		"-XX:ActiveProcessorCount=2", // A JVM would size itself by the budget that it happened to start with.
		"-XX:+UseSerialGC", "-XX:-UsePerfData", "-Djava.io.tmpdir=" + dir,
		"-Dkubernetes.auth.tryServiceAccount=false",
		"-Djava.net.preferIPv4Stack=true", "-Dlog4j.configurationFile=" + f.lab.Path("test/lab/log4j.properties")}, options...)
	for _, name := range []string{"lang", "net", "io", "nio", "text", "time", "util", "util.concurrent", "util.concurrent.atomic"} {
		command = append(command, "--add-opens=java.base/java."+name+"=ALL-UNNAMED")
	}
	command = append(command, "--add-opens=java.base/sun.nio.ch=ALL-UNNAMED", mainClass, "--configDir", dir)
	return command, os.WriteFile(filepath.Join(dir, "config.yaml"), content, 0o600)
}

func baseConfig(restHost string) Config {
	return Config{
		"slotwise.cluster":       Cluster,
		"jobmanager.rpc.address": "127.0.0.1",
		"jobmanager.bind-host":   "127.0.0.1",
		"jobmanager.rpc.port":    FreePort(),
		"rest.address":           restHost,
		"rest.bind-address":      restHost,

		"taskmanager.numberOfTaskSlots":              fmt.Sprint(SlotsPerNode),
		"taskmanager.cpu.cores":                      "4",
		"taskmanager.memory.task.heap.size":          "512m",
		"taskmanager.memory.task.off-heap.size":      "0b",
		"taskmanager.memory.framework.heap.size":     "128m",
		"taskmanager.memory.framework.off-heap.size": "128m",
		"taskmanager.memory.network.min":             "256m",
		"taskmanager.memory.network.max":             "256m",
		"taskmanager.memory.managed.size":            "256m",
		"taskmanager.memory.jvm-metaspace.size":      "256m",
		"taskmanager.memory.jvm-overhead.min":        "192m",
		"taskmanager.memory.jvm-overhead.max":        "192m",

		// The TaskManagers find a new JobManager within seconds, and so stay warm.
		"heartbeat.interval":                                "1s",
		"heartbeat.timeout":                                 "8s",
		"cluster.registration.error-delay":                  "300ms",
		"cluster.registration.max-timeout":                  "1s",
		"taskmanager.registration.timeout":                  "1d",
		"classloader.resolve-order":                         "parent-first",
		"metrics.fetcher.update-interval":                   "1s",
		"web.refresh-interval":                              "100ms",
		"execution.batch.adaptive.auto-parallelism.enabled": "false",
	}
}
