package kubelab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/twmb/franz-go/pkg/kgo"

	"slotwise/test/lab"
)

const brokerAddress = controlIP + ":9092"

const brokerSettings = `process.roles=broker,controller
node.id=1
listeners=PLAINTEXT://` + brokerAddress + `,CONTROLLER://127.0.0.1:9093
controller.listener.names=CONTROLLER
controller.quorum.voters=1@127.0.0.1:9093
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
auto.create.topics.enable=false
log.dirs=%s
`

// kafka is one real broker, beside the control plane.
type kafka struct {
	lab    *lab.Lab
	broker *lab.Process
}

// startKafka does not wait for the broker.
func startKafka(ctx context.Context, l *lab.Lab) (*kafka, error) {
	jars, err := lab.Installed("kafka")
	settings := filepath.Join(l.Dir, "kafka.properties")
	if err := errors.Join(err, os.WriteFile(settings, fmt.Appendf(nil, brokerSettings, filepath.Join(l.Dir, "kafka")), 0o600)); err != nil {
		return nil, err
	}
	java := func(more ...string) []string {
		return append([]string{
			"-cp", jars + "/*", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
			"-Djava.net.preferIPv4Stack=true", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
		}, more...)
	}
	if output, err := l.Output(ctx, nil, "java", java("kafka.tools.StorageTool", "format", "--cluster-id", "lab", "--config", settings)...); err != nil {
		return nil, fmt.Errorf("formatting Kafka's storage: %w: %s", err, output)
	}
	broker, err := l.Start("kafka", "java", java("kafka.Kafka", settings)...)
	return &kafka{l, broker}, err
}

// connect waits for the broker.
func (k *kafka) connect(ctx context.Context, options ...kgo.Opt) (*kgo.Client, error) {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(brokerAddress), kgo.Dialer(k.lab.Network.Dial))...)
	if err != nil {
		return nil, err
	}
	k.lab.OnClose(client.Close)
	return client, k.broker.Await(ctx, func() error { return client.Ping(ctx) })
}
