// Package doctor checks each link from the readings to the hook, and says how to fix a broken one.
package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"slotwise/internal/fleet"
	"slotwise/internal/status"
	"slotwise/slots"
)

// Status is how a link stands.
type Status string

// A failed link keeps Slotwise from placing slots. With a warning it works, but not as well as it could.
const (
	OK      Status = "ok"
	Warning Status = "warning"
	Failed  Status = "failed"
)

// Check is one finding. A healthy link has one that says so.
type Check struct {
	Link    string `json:"link" enum:"Postgres,Tokens,Kubernetes,RBAC,Metrics-Server,node_exporter,Readings,Flink,Node mapping,Hook,Prometheus,Label,Webhook,Injection,Token,Node drains,Steering"`
	Status  Status `json:"status" enum:"ok,warning,failed"`
	Cluster string `json:"cluster,omitempty"`
	Detail  string `json:"detail"`
	Fix     string `json:"fix,omitempty"`
}

// Report is the checks, with what they were made from.
type Report struct {
	Checks   []Check                `json:"checks"`
	Nodes    []status.NodeStatus    `json:"-"`
	Clusters []status.ClusterStatus `json:"-"`
	// HasDatabase is false if the clusters are unknown.
	HasDatabase bool `json:"-"`
}

// Count is how many checks have a status.
func (r Report) Count(wanted Status) int {
	return len(slices.DeleteFunc(slices.Clone(r.Checks), func(c Check) bool { return c.Status != wanted }))
}

// Examine works without Postgres too.
func Examine(ctx context.Context, service *status.Service) (r Report) {
	const pingTimeout = 2 * time.Second
	ping, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	err := service.Store.Ping(ping)
	if err == nil {
		r.Clusters, err = service.Briefs(ctx)
	}
	nodes, nodesErr := service.Nodes()
	r.Nodes = nodes
	r.checkDatabase(service.Replica.Health(), cmp.Or(err, nodesErr))
	if problem := service.TokenProblem; problem != nil && problem() != nil {
		r.add(Check{Link: "Tokens", Status: Failed, Detail: problem().Error(), Fix: "Correct the file that --auth-file names."})
	}
	if service.Pauses != nil {
		r.checkPauses(service.Pauses())
	}
	r.checkSources(service.Snapshot().Sources)
	r.HasDatabase = err == nil
	if nodesErr == nil {
		r.checkReadings()
		r.checkDrains(service.Snapshot())
	}
	if r.HasDatabase {
		r.checkClusters(service.Now())
	}
	return r
}

func (r *Report) add(check Check) { r.Checks = append(r.Checks, check) }

// Fails reports whether one of the links has failed.
func (r Report) Fails(links ...string) bool {
	return slices.ContainsFunc(r.Checks, func(c Check) bool { return c.Status == Failed && slices.Contains(links, c.Link) })
}

// SourceFails reports whether nodes or clusters may be missing because a source of them fails.
func (r Report) SourceFails() bool {
	return r.Fails("Kubernetes", "RBAC", "Metrics-Server", "Prometheus", "node_exporter")
}

const fixTheSource = "This follows from the source that fails, so put that right first."

// pass does nothing for a link that has a finding.
func (r *Report) pass(link, detail string) {
	if !slices.ContainsFunc(r.Checks, func(c Check) bool { return c.Link == link }) {
		r.add(Check{Link: link, Status: OK, Detail: detail})
	}
}

func (r *Report) checkSources(sources []fleet.SourceStatus) {
	healthy := map[string]int{}
	for _, polled := range sources {
		check := failureOf(polled)
		if polled.Kind == fleet.MetricsServer && r.Fails("Kubernetes") {
			check.Fix = "It is reached through the apiserver, so put that right first."
		}
		if polled.Error != "" {
			r.add(check)
		} else if !polled.PolledAt.IsZero() {
			healthy[check.Link]++
		}
	}
	if healthy["Kubernetes"] > 0 {
		r.pass("RBAC", "no list or watch is refused")
	}
	for _, link := range []string{"Kubernetes", "Metrics-Server", "node_exporter", "Prometheus", "Flink"} {
		if healthy[link] > 0 {
			r.pass(link, fmt.Sprintf("all polls succeed (%d)", healthy[link]))
		}
	}
}

// failureOf is the finding for a source, should it be failing.
func failureOf(polled fleet.SourceStatus) Check {
	check := Check{Status: Failed, Detail: polled.Name + ": " + polled.Error}
	switch {
	case polled.IsForbidden:
		check.Link, check.Fix = "RBAC", "Bind the ClusterRole of the Helm chart, or of deploy/rbac.yaml, to the service's account."
	case polled.Kind == fleet.MetricsServer:
		check.Link, check.Fix = "Metrics-Server", "Install or repair Metrics-Server, until kubectl top nodes works, or use --prometheus-url."
	case polled.Kind == fleet.Prometheus:
		check.Link, check.Fix = "Prometheus", "Check --prometheus-url and its credentials, and try the query in Prometheus itself."
	case polled.Kind == fleet.NodeExporter:
		check.Link, check.Fix = "node_exporter", "Check the URL in --node-exporter, and that its cpu and meminfo collectors are on."
	case polled.Kind == fleet.Flink:
		check.Link, check.Status, check.Cluster = "Flink", Warning, polled.Name
		check.Fix = "Check that the JobManager runs, and that the service can reach its REST port. Diagnosis, moves and backups need it."
	default:
		check.Link, check.Fix = "Kubernetes", "Check --kubeconfig, and that the service can reach the apiserver."
	}
	return check
}

func (r *Report) checkReadings() {
	var unknown []status.NodeStatus
	for _, node := range r.Nodes {
		if node.State == slots.Unknown {
			unknown = append(unknown, node)
		}
	}
	check := Check{Link: "Readings", Status: Warning,
		Fix: "Check the sources, and the kubelet or node_exporter of those nodes. A node's page says why its reading is not used."}
	if len(unknown) == len(r.Nodes) {
		check.Status = Failed
	}
	switch {
	case len(r.Nodes) == 0:
		check.Detail, check.Fix = "no node is known, so Flink places all slots", "Give the service --kubeconfig, --prometheus-url or --node-exporter."
	case len(unknown) > 0:
		check.Detail = fmt.Sprintf("%d of %d nodes have no valid reading, such as %s: %s",
			len(unknown), len(r.Nodes), unknown[0].Name, unknown[0].Reason)
	default:
		check = Check{Link: "Readings", Status: OK, Detail: fmt.Sprintf("no node lacks one (%d)", len(r.Nodes))}
	}
	if check.Status != OK && r.SourceFails() {
		check.Fix = fixTheSource
	}
	r.add(check)
}

func (r *Report) checkClusters(now time.Time) {
	const install = "Label Flink's namespace slotwise/inject=true, or add -javaagent and slotwise.url to the JobManager's config. " +
		"Then restart it. slotwise doctor --namespace checks each step."
	if len(r.Clusters) == 0 {
		check := Check{Link: "Hook", Status: Failed, Detail: "no hook has called, and no Flink cluster is known", Fix: install}
		if r.Fails("Kubernetes", "RBAC") {
			check.Fix = fixTheSource
		}
		r.add(check)
		return
	}
	for _, c := range r.Clusters {
		note := func(link string, severity Status, detail, fix string) {
			r.add(Check{Link: link, Status: severity, Cluster: c.Name, Detail: c.Name + ": " + detail, Fix: fix})
		}
		switch last := c.LastDecision; {
		case c.Hook.SeenAt.IsZero():
			note("Hook", Warning, "its hook has never called", install)
		case !c.Hook.Alive:
			note("Hook", Warning, "its hook has been silent for "+now.Sub(c.Hook.SeenAt).Round(time.Second).String(),
				"Check that the JobManager runs, and can reach slotwise.url with its token. A cluster that is gone drops out after --retention.")
		case last != nil && last.Apply && last.Outcome != nil && !last.Outcome.Applied:
			note("Hook", Warning, "its hook did not apply the last ordering: "+last.Outcome.Reason,
				"If answers come late, raise slotwise.deadline, or give the service and Postgres more CPU.")
		}
		if len(c.Unmapped) > 0 && !r.Fails("Kubernetes", "RBAC") {
			detail := fmt.Sprintf("%d of %d TaskManagers have no known node, such as %s", len(c.Unmapped), len(c.TaskManagers), c.Unmapped[0])
			note("Node mapping", Warning, detail,
				"Set taskmanager.resource-id to the pod's name, or taskmanager.host to its IP or to the node's name or address.")
		}
		if c.Settings.Backups && c.WhyNoBackups != "" {
			note("Flink", Warning, "stragglers get no backups, as "+c.WhyNoBackups, "Put that right, or set backups to false.")
		}
	}
	if !slices.ContainsFunc(r.Clusters, func(c status.ClusterStatus) bool { return c.Hook.Alive }) {
		check := Check{Link: "Hook", Status: Failed, Detail: "no hook is alive, so Flink places all slots", Fix: install}
		if slices.ContainsFunc(r.Clusters, func(c status.ClusterStatus) bool { return !c.Hook.SeenAt.IsZero() }) {
			check.Fix = "Hooks have called before. Check that their JobManagers run, and can still reach the service."
		}
		r.add(check)
	}
	if !r.Fails("Kubernetes", "RBAC") {
		r.pass("Node mapping", "each TaskManager has its node")
	}
	r.pass("Hook", fmt.Sprintf("all are alive (%d)", len(r.Clusters)))
}
