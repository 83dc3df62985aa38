package lab

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strconv"
	"time"
)

// These stand for the operating system. Metrics-Server drops a node that has used nothing.
const (
	SystemMemory   = 64 << 20
	bootCPUSeconds = 1
)

// KubeletPage is what a node's kubelet is about to say.
type KubeletPage struct {
	At   time.Time
	Node Usage
	// Pods are by name.
	Pods map[string]Usage
	// Down makes the kubelet fail the scrape, and Hung makes it never answer.
	Down, Hung bool
}

// Usage is a counter of CPU time and a gauge of memory.
type Usage struct {
	CPUSeconds float64
	Memory     int64
	Began      time.Time
}

// Distort lets a test change each page of the kubelet. Nil ends that.
func (n *Node) Distort(change func(*KubeletPage)) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	n.distort = change
}

// CoresSince is the mean CPU of the node, and of each of its pods, since an earlier page.
func (p KubeletPage) CoresSince(earlier KubeletPage) (node float64, pods map[string]float64) {
	seconds := p.At.Sub(earlier.At).Seconds()
	pods = map[string]float64{}
	for name, pod := range p.Pods {
		pods[name] = (pod.CPUSeconds - earlier.Pods[name].CPUSeconds) / seconds
	}
	return (p.Node.CPUSeconds - earlier.Node.CPUSeconds) / seconds, pods
}

func (n *Node) usage() (KubeletPage, error) {
	total, err := n.limiter.counters()
	page := KubeletPage{At: time.Now(), Node: Usage{CPUSeconds: bootCPUSeconds + total.busy, Memory: SystemMemory}, Pods: map[string]Usage{}}
	for _, m := range n.members {
		cpuSeconds, clockErr := m.CPUSeconds()
		if clockErr != nil || m.hasExited() {
			continue
		}
		resident := m.residentBytes()
		page.Node.Memory += resident
		if m.isReported() {
			page.Pods[m.Name] = Usage{CPUSeconds: cpuSeconds, Memory: resident, Began: m.began}
		}
	}
	return page, err
}

func (l *Lab) newServer(ip string, handler http.HandlerFunc) (*httptest.Server, error) {
	var listener net.Listener
	err := l.Network.Do(func() (err error) {
		listener, err = net.Listen("tcp", ip+":0")
		return err
	})
	if err != nil {
		return nil, err
	}
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}}
	l.OnClose(server.Close)
	return server, nil
}

// ServeNothing answers 404 at a loopback address, so that a Service can point at a server of the lab.
func (l *Lab) ServeNothing(ip string) (port int, err error) {
	server, err := l.newServer(ip, http.NotFound)
	if err != nil {
		return 0, err
	}
	server.Start()
	return strconv.Atoi(portOf(server.Listener.Addr().String()))
}

// serveExporter shows the part of the machine that is not the node's as time stolen by a hypervisor.
func (n *Node) serveExporter() error {
	server, err := n.lab.newServer(n.Address, func(w http.ResponseWriter, _ *http.Request) {
		n.mutex.Lock()
		defer n.mutex.Unlock()
		total, totalErr := n.limiter.counters()
		page, pageErr := n.usage()
		if err := errors.Join(totalErr, pageErr); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		cpus := runtime.NumCPU()
		for cpu := range cpus {
			for mode, seconds := range map[string]float64{"user": total.busy, "idle": total.idle, "steal": total.stolen} {
				fmt.Fprintf(w, "node_cpu_seconds_total{cpu=\"%d\",mode=%q} %g\n", cpu, mode, seconds/float64(cpus))
			}
		}
		fmt.Fprintf(w, "node_uname_info{nodename=%q} 1\n", n.Name)
		fmt.Fprintf(w, "node_memory_MemTotal_bytes %d\n", n.Memory)
		fmt.Fprintf(w, "node_memory_MemAvailable_bytes %d\n", max(0, n.Memory-page.Node.Memory))
	})
	if err == nil {
		server.Start()
		n.ExporterURL = server.URL
	}
	return err
}

func (n *Node) serveKubelet() (port int, err error) {
	server, err := n.lab.newServer(n.Address, func(w http.ResponseWriter, request *http.Request) {
		n.mutex.Lock()
		page, err := n.usage()
		if n.distort != nil {
			n.distort(&page)
		}
		n.mutex.Unlock()
		switch {
		case page.Down || err != nil:
			w.WriteHeader(http.StatusInternalServerError)
			return
		case page.Hung:
			<-request.Context().Done()
			return
		}
		at := page.At.UnixMilli()
		fmt.Fprintf(w, "node_cpu_usage_seconds_total %g %d\n", page.Node.CPUSeconds, at)
		fmt.Fprintf(w, "node_memory_working_set_bytes %d %d\n", page.Node.Memory, at)
		for name, pod := range page.Pods {
			labels := fmt.Sprintf("{container=%q,namespace=%q,pod=%q}", containerName, Namespace, name)
			fmt.Fprintf(w, "container_cpu_usage_seconds_total%s %g %d\n", labels, pod.CPUSeconds, at)
			fmt.Fprintf(w, "container_memory_working_set_bytes%s %d %d\n", labels, pod.Memory, at)
			fmt.Fprintf(w, "container_start_time_seconds%s %d %d\n", labels, pod.Began.Unix(), at)
		}
	})
	if err != nil {
		return 0, err
	}
	server.StartTLS()
	return strconv.Atoi(portOf(server.Listener.Addr().String()))
}
