package kubelab

import (
	"bytes"
	"embed"
	"errors"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"text/template"

	"slotwise/test/lab"
)

// System is the node for all pods that ask for no worker.
const System = "system"

// A worker has this label, and a taint with the same key.
const poolKey, workerPool = "pool", "workers"

// Node is a kubelet with containerd and kube-proxy, in namespaces and cgroups of its own.
type Node struct {
	Name string
	// Cores are both its allocatable CPU and the quota of all that runs on it.
	Cores float64

	index, core int
	network     *lab.Network
}

func (n *Node) isWorker() bool { return n.Name != System }

// capacity is the cores that its kubelet sees.
func (n *Node) capacity() float64 {
	if n.isWorker() {
		return 1
	}
	return n.Cores
}

// planNodes names the workers a, b and so on, and spreads them over the machine's cores.
func (c *Cluster) planNodes(workerCores []float64) ([]*Node, error) {
	pins, err := lab.Pins(workerCores)
	nodes := []*Node{{Name: System, Cores: float64(runtime.NumCPU())}}
	for i, cores := range workerCores {
		nodes = append(nodes, &Node{Name: string(rune('a' + i)), Cores: cores, index: i + 1, core: pins[i]})
	}
	return nodes, err
}

func (c *Cluster) startNode(node *Node) error {
	programs, err := lab.Installed("node")
	if err != nil {
		return err
	}
	dir := filepath.Join(c.Lab.Dir, "nodes", node.Name)
	kubeconfig, err := c.kubeconfigForNodes()
	if err != nil {
		return err
	}
	if err := node.writeFiles(dir, programs, kubeconfig); err != nil {
		return err
	}
	first := commandIn(nodeRole, node.Name, node.ip(), dir, kubeconfig)
	first.Env = []string{"PATH=" + filepath.Join(dir, "bin") + ":" + programs + "/usr/bin:" + os.Getenv("PATH")}
	first.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNS | syscall.CLONE_NEWPID | syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC}
	goAhead, err := first.StdinPipe()
	if err != nil {
		return err
	}
	if _, err := c.Lab.StartCommand(node.network, "node-"+node.Name, first); err != nil {
		return err
	}
	if err := c.cgroups.confine(node, first.Process.Pid); err != nil {
		return err
	}
	_, err = goAhead.Write([]byte{1})
	return err
}

// kubeconfigForNodes is the administrator's, with the address at which nodes reach the apiserver.
func (c *Cluster) kubeconfigForNodes() (string, error) {
	content, err := os.ReadFile(c.Kubeconfig)
	path := filepath.Join(c.Lab.Dir, "nodes.kubeconfig")
	return path, errors.Join(err, os.WriteFile(path, bytes.ReplaceAll(content, []byte("127.0.0.1"), []byte(controlIP)), 0o600))
}

func (n *Node) writeFiles(dir, programs, kubeconfig string) error {
	// This root may not raise the limit of open files, nor lower a process's OOM score.
	var openFiles syscall.Rlimit
	err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &openFiles)
	values := object{
		"Dir": dir, "Programs": programs, "Kubeconfig": kubeconfig, "Registry": Registry, "DNS": controlIP, "Domain": clusterDomain,
		"OwnPods": n.podRange(), "Pods": podRange, "Services": serviceRange, "Nodes": nodeRange,
		"OpenFiles": openFiles.Max, "ReservedMillis": math.Round(1000 * (n.capacity() - n.Cores)),
		"IsWorker": n.isWorker(), "PoolKey": poolKey, "Pool": workerPool,
	}
	write := func(name, path string) {
		var content bytes.Buffer
		path = filepath.Join(dir, path)
		err = errors.Join(err,
			nodeFiles.ExecuteTemplate(&content, name, values), os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, content.Bytes(), 0o755))
	}
	for _, name := range []string{"containerd.toml", "kubelet.yaml", "kube-proxy.yaml"} {
		write(name, name)
	}
	write("pods.conflist", "cni/pods.conflist")
	for _, host := range []string{"docker.io", Registry} {
		write("hosts.toml", filepath.Join("registries", host, "hosts.toml"))
	}
	for _, tool := range []string{"iptables", "iptables-save", "iptables-restore", "ip6tables", "ip6tables-save", "ip6tables-restore"} {
		write("iptables.sh", "bin/"+tool)
	}
	return errors.Join(err, os.Mkdir(filepath.Join(dir, "lib"), 0o755), os.Mkdir(filepath.Join(dir, "log"), 0o755))
}

//go:embed nodefiles
var nodeTemplates embed.FS

var nodeFiles = template.Must(template.ParseFS(nodeTemplates, "nodefiles/*"))
