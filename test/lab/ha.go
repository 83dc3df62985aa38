package lab

import (
	"context"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"

	"slotwise/flinkapi"
)

// zooKeeperJars is Debian's ZooKeeper with the libraries that its server needs.
const zooKeeperJars = "/usr/share/java/zookeeper.jar:/usr/share/java/zookeeper-jute.jar:/usr/share/java/metrics-core.jar:/usr/share/java/snappy-java.jar"

// StartZooKeeper returns the configuration for a cluster whose leader it elects.
func (l *Lab) StartZooKeeper(ctx context.Context) (Config, error) {
	address := FreeAddress()
	file := filepath.Join(l.Dir, "zoo.cfg")
	settings := fmt.Sprintf("dataDir=%s\nclientPortAddress=127.0.0.1\nclientPort=%s\ntickTime=1000\nadmin.enableServer=false\n",
		filepath.Join(l.Dir, "zookeeper"), portOf(address))
	if err := os.WriteFile(file, []byte(settings), 0o600); err != nil {
		return nil, err
	}
	server, err := l.Start("zookeeper", "java", "-Xmx128m", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-Dzookeeper.forceSync=no",
		"-cp", zooKeeperJars, "org.apache.zookeeper.server.ZooKeeperServerMain", file)
	if err != nil {
		return nil, err
	}
	config := l.highAvailability("zookeeper")
	config["high-availability.zookeeper.quorum"] = address
	config["high-availability.zookeeper.client.session-timeout"] = "10 s"
	config["high-availability.zookeeper.client.connection-timeout"] = "10 s"
	return config, server.Await(ctx, func() error {
		connection, err := net.Dial("tcp", address)
		if err != nil {
			return err
		}
		return connection.Close()
	})
}

// HighAvailability is the configuration for a cluster whose leader is elected through a ConfigMap.
func (k *Kubernetes) HighAvailability() Config {
	config := k.lab.highAvailability("kubernetes")
	maps.Copy(config, Config{
		"kubernetes.cluster-id": Cluster, "kubernetes.namespace": Namespace, "kubernetes.config.file": k.Kubeconfig,
		"high-availability.kubernetes.leader-election.lease-duration": "10 s",
		"high-availability.kubernetes.leader-election.renew-deadline": "8 s",
		"high-availability.kubernetes.leader-election.retry-period":   "1 s",
	})
	return config
}

func (l *Lab) highAvailability(kind string) Config {
	return Config{
		"high-availability.type":       kind,
		"high-availability.storageDir": "file://" + filepath.Join(l.Dir, "ha"),
		"execution.checkpointing.dir":  "file://" + filepath.Join(l.Dir, "checkpoints"),
		"heartbeat.timeout":            "50 s",
	}
}

type standbyJobManager struct {
	*Process
	restPort string
}

// StartStandby starts a second JobManager, on a port of its own, and waits until it passes calls on to the leader.
func (f *Flink) StartStandby(ctx context.Context, config Config) error {
	config = maps.Clone(config)
	config["rest.port"] = FreePort()
	config["jobmanager.rpc.port"] = FreePort()
	process, err := f.launchJobManager(f.entrypoint, config)
	if err != nil {
		return err
	}
	f.standby = &standbyJobManager{process, config["rest.port"]}
	client, err := flinkapi.New("http://127.0.0.1:"+f.standby.restPort, flinkapi.Options{})
	if err != nil {
		return err
	}
	return process.Await(ctx, func() error {
		_, err := client.TaskManagers(ctx)
		return err
	})
}

// KillLeader makes the standby the cluster's JobManager. It does not wait for the election.
func (f *Flink) KillLeader() error {
	f.JobManager.Kill()
	f.JobManager = f.standby.Process
	return f.UseRESTPort(f.standby.restPort)
}
