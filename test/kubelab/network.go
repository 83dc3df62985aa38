package kubelab

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"slotwise/test/lab"
)

// controlIP is that of the control plane, the registry, DNS and Kafka. The nodes are beside it, on one bridge.
const controlIP, nodeRange, podRange = "10.200.0.1", "10.200.0.0/24", "10.244.0.0/16"

var serviceRange = netip.MustParsePrefix("10.96.0.0/16")

func (n *Node) ip() string       { return fmt.Sprint("10.200.0.", 10+n.index) }
func (n *Node) podRange() string { return fmt.Sprintf("10.244.%d.0/24", n.index) }

// connect gives the lab and each node a network, with routes to all pods and Services, and with no default route.
func (c *Cluster) connect(ctx context.Context, nodes []*Node) (err error) {
	c.Lab.Network, err = c.Lab.NewNetwork()
	if err != nil {
		return err
	}
	steps := []string{"link set lo up", "link add nodes type bridge", "addr add " + controlIP + "/24 dev nodes", "link set nodes up"}
	for _, node := range nodes {
		node.network, err = c.Lab.NewNetwork()
		if err != nil {
			return err
		}
		steps = append(steps,
			fmt.Sprintf("link add to-%s type veth peer name eth0 netns %s", node.Name, node.network.Path()),
			fmt.Sprintf("link set to-%s master nodes up", node.Name),
			node.routeToPods())
	}
	// The first node's kube-proxy serves the control plane too.
	steps = append(steps, fmt.Sprint("route add ", serviceRange, " via ", nodes[0].ip()))
	err = runIP(ctx, c.Lab.Network, steps)
	for _, node := range nodes {
		err = errors.Join(err, node.connect(ctx, nodes))
	}
	return err
}

func (n *Node) routeToPods() string { return "route add " + n.podRange() + " via " + n.ip() }

func (n *Node) connect(ctx context.Context, all []*Node) error {
	steps := []string{"link set lo up", "addr add " + n.ip() + "/24 dev eth0", "link set eth0 up", fmt.Sprint("route add ", serviceRange, " dev eth0")}
	for _, other := range all {
		if other != n {
			steps = append(steps, other.routeToPods())
		}
	}
	forward := func() error {
		return errors.Join(
			os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte("1"), 0),
			os.WriteFile("/proc/sys/net/bridge/bridge-nf-call-iptables", []byte("1"), 0))
	}
	return errors.Join(runIP(ctx, n.network, steps), n.network.Do(forward))
}

func runIP(ctx context.Context, network *lab.Network, steps []string) error {
	command := exec.CommandContext(ctx, "ip", "-batch", "-")
	command.Stdin = strings.NewReader(strings.Join(steps, "\n"))
	return network.Do(func() error {
		if output, err := command.CombinedOutput(); err != nil {
			return fmt.Errorf("ip: %w: %s", err, output)
		}
		return nil
	})
}

// CloseFirewall drops what the control plane sends straight to a port of any pod, as the usual firewall of EKS does.
func (c *Cluster) CloseFirewall(ctx context.Context, port int) error {
	iptables := filepath.Join(c.Lab.Dir, "nodes", System, "bin", "iptables")
	_, err := c.Run(ctx, nil, iptables, "--append", "OUTPUT", "--destination", podRange, "--protocol", "tcp", "--dport", fmt.Sprint(port), "--jump", "DROP")
	return err
}
