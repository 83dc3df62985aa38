package fleet_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"slotwise/internal/fleet"
	"slotwise/internal/fleet/podfit"
)

func ips(ip string) [2]fleet.IP { return [2]fleet.IP{fleet.ParseIP(ip)} }

func TestTaskManagersAreMappedToNodes(t *testing.T) {
	pod := func(namespace, name, node, ip string) *fleet.Pod {
		return &fleet.Pod{PodName: fleet.PodName{Namespace: namespace, Name: name}, Node: node, IPs: ips(ip), Running: true}
	}
	pending, onHost := pod("x", "pending", "n1", "10.1.0.9"), pod("x", "agent", "n1", "10.0.0.2")
	pending.Running, onHost.HostNetwork = false, true
	dualStack := pod("x", "dual", "n1", "10.1.0.7")
	dualStack.IPs[1] = fleet.ParseIP("fd01::7")
	var builder fleet.Builder
	builder.Add(fleet.SourceID{}, fleet.Report{
		Machines: []fleet.Machine{
			{Name: "n1", Addresses: []string{"10.0.0.1", "shared", "fd00::1"}},
			{Name: "n2", Addresses: []string{"10.0.0.2", "shared", "n2.example.org"}},
		},
		Pods: fleet.IndexPods([]*fleet.Pod{
			pod("x", "native", "n2", "10.1.0.1"), pod("x", "twin", "n1", "10.1.0.2"), pod("y", "twin", "n2", "10.1.0.3"),
			pending, pod("x", "heir", "n2", "10.1.0.9"), onHost, dualStack,
			pod("x", "one", "n1", "10.1.0.8"), pod("x", "other", "n2", "10.1.0.8"),
		}),
	})
	snapshot := builder.Snapshot()

	for name, test := range map[string]struct{ id, host, node string }{
		"by the pod's name":                         {"native", "", "n2"},
		"a name in two namespaces, by IP":           {"twin", "10.1.0.3", "n2"},
		"a name in two namespaces, with no IP":      {"twin", "", ""},
		"by the pod's IP":                           {"10.1.0.2:6122-abc", "10.1.0.2", "n1"},
		"by the pod's second IP":                    {"tm", "[fd01:0::7]", "n1"},
		"an IP of two running pods maps to neither": {"tm", "10.1.0.8", ""},
		"a reused IP, to the running pod":           {"tm", "10.1.0.9", "n2"},
		"the host's network, by the node's IP":      {"tm", "10.0.0.2", "n2"},
		"by the node's name":                        {"tm", "n1", "n1"},
		"by a host name, however it is spelt":       {"tm", "N2.Example.org.", "n2"},
		"by an IPv6 address, however it is spelt":   {"tm", "[fd00:0:0:0:0:0:0:1]", "n1"},
		"an address of two nodes maps to neither":   {"tm", "shared", ""},
		"an id that looks like a host is not used":  {"10.0.0.1:6122-abc", "elsewhere", ""},
	} {
		t.Run(name, func(t *testing.T) { require.Equal(t, test.node, snapshot.Locate("", test.id, test.host).Node) })
	}
	t.Run("without allocating", func(t *testing.T) {
		require.Zero(t, testing.AllocsPerRun(10, func() {
			snapshot.Locate("", "native", "")
			snapshot.Locate("", "twin", "10.1.0.3")
			snapshot.Locate("", "tm", "n2.example.org")
		}))
	})
}

func TestAPodThatIsReplacedLeavesNothingBehind(t *testing.T) {
	first := &fleet.Pod{
		PodName: fleet.PodName{Name: "tm"}, Node: "a", IPs: ips("10.0.0.1"), Running: true,
		Steering: "id", Requests: podfit.Amounts{{Name: "cpu", Units: 5}},
	}
	pods := fleet.IndexPods([]*fleet.Pod{first})
	second := *first
	second.Node, second.IPs = "b", ips("10.0.0.2")
	pods.Put(&second)
	allThatIsFound := func(pods *fleet.Pods) []any {
		s := snapshotOf(pods)
		return []any{
			pods.Names(), s.Locate("", "tm", ""), s.Locate("", "", "10.0.0.1"), s.Locate("", "", "10.0.0.2"), s.SteeredPod("id", fleet.PodName{}),
			s.PodsOn("a"), s.PodsOn("b"), s.Requested("a"), s.Requested("b"),
		}
	}
	require.Equal(t, allThatIsFound(fleet.IndexPods([]*fleet.Pod{&second})), allThatIsFound(pods))
	pods.Remove(&fleet.Pod{PodName: first.PodName})
	require.Equal(t, allThatIsFound(fleet.IndexPods(nil)), allThatIsFound(pods))
}

func snapshotOf(pods *fleet.Pods) *fleet.Snapshot {
	var builder fleet.Builder
	builder.Add(fleet.SourceID{}, fleet.Report{Pods: pods})
	return builder.Snapshot()
}

func TestPodsThatShareANameAndAnIPLeaveOneByOne(t *testing.T) {
	var all []*fleet.Pod
	for _, namespace := range []string{"x", "y", "z"} {
		name := fleet.PodName{Namespace: namespace, Name: "tm"}
		all = append(all, &fleet.Pod{PodName: name, Node: "a", IPs: ips("10.0.0.1"), Running: true})
	}
	pods := fleet.IndexPods(all)
	snapshot := snapshotOf(pods)
	for i, wanted := range []*fleet.Pod{nil, all[2], nil} {
		pods.Remove(all[i])
		require.Same(t, wanted, snapshot.Locate("", "tm", "").Pod, "by name")
		require.Same(t, wanted, snapshot.Locate("", "other", "10.0.0.1").Pod, "by IP")
		require.ElementsMatch(t, all[i+1:], snapshot.PodsOn("a"))
	}
	require.Zero(t, pods.Names())

	later := &fleet.Pod{PodName: fleet.PodName{Name: "later"}, Node: "b", IPs: ips("10.0.0.2"), Running: true}
	pods.Put(later)
	require.Same(t, later, snapshot.Locate("", "later", "").Pod)
	require.Nil(t, snapshot.Locate("", "tm", "10.0.0.1").Pod, "a pod that takes a removed one's place is not found under its keys")
}

func TestATaskManagerIsFoundByItsPodsDNSNameOrOnTheHostsNetwork(t *testing.T) {
	named := &fleet.Pod{PodName: fleet.PodName{Namespace: "shop", Name: "tm-0"}, Node: "n1", IPs: ips("10.1.0.5"), Running: true}
	onHost := &fleet.Pod{PodName: fleet.PodName{Namespace: "shop", Name: "tm-1"}, Node: "n1", HostNetwork: true, Flink: &fleet.FlinkPod{}}
	agent := &fleet.Pod{PodName: fleet.PodName{Namespace: "shop", Name: "agent"}, Node: "n1", HostNetwork: true}
	var builder fleet.Builder
	builder.Add(fleet.SourceID{}, fleet.Report{
		Machines: []fleet.Machine{{Name: "n1", Addresses: []string{"10.0.0.1"}}}, Pods: fleet.IndexPods([]*fleet.Pod{named, onHost, agent}),
	})
	for _, test := range []struct {
		namespace, host string
		pod             *fleet.Pod
	}{
		{"shop", "tm-0.headless.shop.svc.cluster.local", named},
		{"shop", "tm-0", named},
		{"shop", "10-1-0-5.shop.pod.cluster.local", named},
		{"", "tm-0.headless.shop.svc.cluster.local.", named},
		{"", "tm-0.example.org", nil},
		{"other", "tm-0.headless.shop.svc.cluster.local", nil},
		{"other", "10-1-0-5.shop.pod.cluster.local", nil},
		{"shop", "10.0.0.1", onHost},
	} {
		require.Equal(t, test.pod, builder.Snapshot().Locate(test.namespace, "any-id", test.host).Pod, test)
	}
}
