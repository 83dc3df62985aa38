package fleet

import (
	"net/netip"
	"slices"
	"strings"
)

// Location is where a TaskManager runs. Node is empty if it can't be mapped, and Pod is nil if
// it is not known to be a pod.
type Location struct {
	Node string
	Pod  *Pod
}

// Locate maps a TaskManager by the first of these that has exactly one match: a pod named like its id with its host
// as IP, any pod named like its id, a running pod with its host as IP, a node named like its host or with that
// address, a pod with its host as DNS name.
//
// The namespace is that of its cluster, and empty outside Kubernetes. A team can say anything of its
// TaskManagers, so these match only where its namespace has a pod.
func (s *Snapshot) Locate(namespace, id, host string) Location {
	isOwn := func(pod *Pod) bool { return pod.mayBelongTo(namespace) }
	ip := ParseIP(host)
	hasIP := func(pod *Pod) bool { return isOwn(pod) && ip != IP{} && slices.Contains(pod.IPs[:], ip) }
	if pod := s.pods.solePodNamed(id, hasIP); pod != nil {
		return Location{Node: pod.Node, Pod: pod}
	}
	byHost := s.locateHost(namespace, host)
	named := s.pods.solePodNamed(id, isOwn)
	// With no namespace to go by, any team could give a pod that name. So it must not contradict the host.
	if named != nil && (namespace != "" || byHost.Node == "" || byHost.Node == named.Node) {
		return Location{Node: named.Node, Pod: named}
	}
	return byHost
}

func (s *Snapshot) locateHost(namespace, host string) Location {
	if pod := s.PodAt(host); pod.mayBelongTo(namespace) {
		return Location{Node: pod.Node, Pod: pod}
	}
	node := s.directory.byAddress[addressOf(host)]
	if node == "" {
		return s.locateDNSName(namespace, host)
	}
	if namespace == "" {
		return Location{Node: node}
	}
	var onTheHostsNetwork []*Pod
	for _, pod := range s.PodsOn(node) {
		if pod.Namespace == namespace && pod.HostNetwork && !pod.IsJobManager() {
			onTheHostsNetwork = append(onTheHostsNetwork, pod)
		}
	}
	if slices.ContainsFunc(onTheHostsNetwork, (*Pod).IsTaskManager) {
		onTheHostsNetwork = slices.DeleteFunc(onTheHostsNetwork, func(pod *Pod) bool { return !pod.IsTaskManager() })
	}
	switch len(onTheHostsNetwork) {
	case 0:
		return Location{}
	case 1:
		return Location{Node: node, Pod: onTheHostsNetwork[0]}
	}
	return Location{Node: node}
}

// locateDNSName goes by the first part of the name, which is the pod's own name, or its IP with dashes.
func (s *Snapshot) locateDNSName(namespace, host string) Location {
	name := addressOf(host).name
	first, domain, _ := strings.Cut(name, ".")
	isMeant := func(pod *Pod) bool {
		// Outside Kubernetes, a host may be named like any team's pod.
		return pod.mayBelongTo(namespace) && (namespace != "" || slices.Contains(strings.Split(domain, "."), pod.Namespace))
	}
	pod := s.pods.solePodNamed(first, isMeant)
	for _, separator := range []string{".", ":"} {
		if pod == nil && strings.Contains(first, "-") {
			pod = s.PodAt(strings.ReplaceAll(first, "-", separator))
		}
	}
	if !isMeant(pod) {
		return Location{}
	}
	return Location{Node: pod.Node, Pod: pod}
}

// mayBelongTo takes the namespace of a cluster, and may be called on nil.
func (p *Pod) mayBelongTo(namespace string) bool {
	return p != nil && (namespace == "" || p.Namespace == namespace)
}

func (p *Pods) solePodNamed(name string, matches func(*Pod) bool) *Pod {
	p.mutex.RLock()
	defer p.mutex.RUnlock()
	pod, _ := p.byName.find(hashOf(name), func(pod *Pod) bool { return pod.Name == name && matches(pod) })
	return pod
}

// IP is an address of either family, and the zero value is none. Unlike a [netip.Addr], it holds no pointer.
type IP [16]byte

// ParseIP takes an IP however it is spelt. It returns the zero value for a host name.
func ParseIP(host string) IP {
	// Telling a name from an IP first saves making an error for each name.
	if host == "" || (!strings.Contains(host, ":") && strings.Trim(host, "0123456789.[]") != "") {
		return IP{}
	}
	ip, err := netip.ParseAddr(strings.Trim(host, "[]"))
	if err != nil {
		return IP{}
	}
	return ip.As16()
}

// address is an IP or a host name.
type address struct {
	ip   IP
	name string
}

// addressOf evens out the ways in which Java, Kubernetes and people spell one host.
func addressOf(host string) address {
	if ip := ParseIP(host); ip != (IP{}) {
		return address{ip: ip}
	}
	return address{name: strings.TrimSuffix(strings.ToLower(host), ".")}
}
