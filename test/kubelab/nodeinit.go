package kubelab

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"slotwise/test/lab"
)

// runNode is the first process of a node. When it dies, the kernel ends all others, and the node's mounts go.
func runNode(arguments []string) error {
	name, ip, dir, kubeconfig := arguments[0], arguments[1], arguments[2], arguments[3]
	// The lab writes a byte once this process is in the node's cgroups, which are to be the root of all that the kubelet sees.
	if _, err := os.Stdin.Read(make([]byte, 1)); err != nil {
		return err
	}
	if err := errors.Join(unix.Unshare(unix.CLONE_NEWCGROUP), unix.Sethostname([]byte(name))); err != nil {
		return err
	}
	if err := mountNode(dir); err != nil {
		return err
	}
	if err := startDaemon("containerd", "--config", dir+"/containerd.toml"); err != nil {
		return err
	}
	err := lab.Await(context.Background(), time.Minute, func() error {
		_, err := os.Stat("/run/containerd/containerd.sock")
		return err
	})
	kubelet := []string{"--config", dir + "/kubelet.yaml", "--kubeconfig", kubeconfig, "--node-ip", ip}
	if name != System {
		kubelet = append(kubelet, "--node-labels", poolKey+"="+workerPool)
	}
	err = errors.Join(err, startDaemon("kubelet", kubelet...), startDaemon("kube-proxy", "--config", dir+"/kube-proxy.yaml"))
	// Each orphan becomes a child of this process.
	for err == nil || errors.Is(err, unix.EINTR) {
		_, err = unix.Wait4(-1, nil, 0, nil)
	}
	return err
}

func startDaemon(program string, arguments ...string) error {
	daemon := exec.Command(program, arguments...)
	daemon.Stdout, daemon.Stderr = os.Stdout, os.Stderr
	return daemon.Start()
}

// kubeletSysctls are the values that a kubelet insists on. They are the whole machine's, so a node only gets files that show them.
var kubeletSysctls = map[string]string{
	"vm/overcommit_memory": "1", "vm/panic_on_oom": "0", "kernel/panic": "10", "kernel/panic_on_oops": "1",
	"kernel/keys/root_maxkeys": "1000000", "kernel/keys/root_maxbytes": "25000000",
}

// mounter does nothing after its first error, so that no mount is made in a wrong place.
type mounter struct{ err error }

func (m *mounter) do(step func() error) {
	if m.err == nil {
		m.err = step()
	}
}

func (m *mounter) mount(source, target, kind string, flags uintptr, options string) {
	m.do(func() error {
		return os.NewSyscallError("mount "+target, unix.Mount(source, target, kind, flags, options))
	})
}

func mountNode(dir string) error {
	hierarchies, err := ownHierarchies()
	m := mounter{err}
	m.mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "")
	m.mount("proc", "/proc", "proc", 0, "")
	// cAdvisor and runc find cgroups by the list of mounts, so the machine's own must leave it.
	m.do(func() error { return unix.Unmount("/sys", unix.MNT_DETACH) })
	m.mount("sysfs", "/sys", "sysfs", unix.MS_RDONLY, "")
	m.mount("tmpfs", cgroupMount, "tmpfs", 0, "")
	for _, own := range hierarchies {
		target := filepath.Join(cgroupMount, hierarchy{controllers: own.Controllers}.dirName())
		options := strings.Join(own.Controllers, ",")
		if strings.HasPrefix(options, "name=") {
			options = "none," + options
		}
		m.do(func() error { return os.Mkdir(target, 0o755) })
		m.mount("cgroup", target, "cgroup", 0, options)
	}
	// The kubelet gives its pods all cores that are online, which must be only those that the node is pinned to.
	m.mount(cgroupMount+"/cpuset/cpuset.cpus", "/sys/devices/system/cpu/online", "", unix.MS_BIND, "")
	m.mount("tmpfs", "/run", "tmpfs", 0, "")
	m.mount(dir+"/lib", "/var/lib", "", unix.MS_BIND, "")
	m.mount(dir+"/log", "/var/log", "", unix.MS_BIND, "")
	for _, sysctls := range []string{"/proc/sys/kernel", "/proc/sys/vm", "/proc/sys/fs"} {
		m.mount(sysctls, sysctls, "", unix.MS_BIND, "")
		m.mount("", sysctls, "", unix.MS_BIND|unix.MS_REMOUNT|unix.MS_RDONLY, "")
	}
	for name, value := range kubeletSysctls {
		if _, err := os.Stat("/proc/sys/" + name); err != nil {
			continue
		}
		file := "/run/" + filepath.Base(name)
		m.do(func() error { return os.WriteFile(file, []byte(value), 0o644) })
		m.mount(file, "/proc/sys/"+name, "", unix.MS_BIND, "")
	}
	// The kubelet's own mounts must reach the containers. They can't reach the machine, as the tie to it was cut above.
	m.mount("", "/", "", unix.MS_REC|unix.MS_SHARED, "")
	return m.err
}
