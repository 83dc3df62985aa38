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

// Locate maps a TaskManager by the first of these that has exactly one match: a pod named like
// its id, such a pod with its host as IP, any running pod with that IP, a node named like its
// host, a node with that address.
func (s *Snapshot) Locate(id, host string) Location {
	sameName := lookUp(s.pods, s.pods.byName, id)
	if len(sameName) == 1 {
		return Location{Node: sameName[0].Node, Pod: sameName[0]}
	}
	host = canonicalHost(host)
	sameNameAndIP := slices.DeleteFunc(slices.Clone(sameName), func(pod *Pod) bool { return !slices.Contains(pod.IPs, host) })
	for _, pods := range [][]*Pod{sameNameAndIP, lookUp(s.pods, s.pods.byIP, host)} {
		if len(pods) == 1 {
			return Location{Node: pods[0].Node, Pod: pods[0]}
		}
	}
	if s.nodes[host] != nil {
		return Location{Node: host}
	}
	if nodes := s.nodesByAddress[host]; len(nodes) == 1 {
		return Location{Node: nodes[0]}
	}
	return Location{}
}

// canonicalHost evens out the ways in which Java, Kubernetes and people spell one host.
func canonicalHost(host string) string {
	if ip, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
		return ip.Unmap().WithZone("").String()
	}
	return strings.TrimSuffix(strings.ToLower(host), ".")
}
