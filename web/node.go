package web

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"slotwise/internal/record"
	"slotwise/internal/status"
	"slotwise/internal/store"
)

type nodePage struct {
	status.NodeStatus
	All     int
	Delta   float64
	Hours   string
	Charts  []lineChart
	Tenants []tenant
	Drain   status.DrainStatus
	Holds   []record.Hold
}

type tenant struct {
	Cluster, TaskManager string
	Slots, InUse         int
	Jobs                 []string
	AreJobsKnown         bool
}

func (p *Pages) node(ctx context.Context, q query) (any, error) {
	hours, badHours := q.number("hours", 1, 0, 8760)
	nodes, err := p.Service.NodesAndLeavers()
	i := slices.IndexFunc(nodes, func(n status.NodeStatus) bool { return n.Name == q.Get("name") })
	if err == nil && len(p.Service.Snapshot().Nodes) == 0 {
		err = fault{"No node is known just now.", "The overview says which source is missing or fails."}
	}
	if badHours != nil || i < 0 {
		return nil, cmp.Or(badHours, err, store.ErrNotFound)
	}
	page := nodePage{NodeStatus: nodes[i], All: len(p.Service.Snapshot().Nodes), Hours: strconv.FormatFloat(hours, 'f', -1, 64)}
	now := p.Service.Now()
	scores, err := p.Service.Store.ScoreHistory(ctx, page.Name, now.Add(-time.Duration(hours*float64(time.Hour))), now, 50_000)
	if err != nil {
		return nil, err
	}
	// A steady score is not stored again, so the present one ends the line.
	present := page.AsScore()
	present.RecordedAt = now
	page.Charts = chartsOf(slices.Insert(scores, 0, present), page.All)
	view, err := p.Service.Of(p.Service.Snapshot(), record.Fleet)
	if err != nil {
		return nil, err
	}
	page.Delta = view.Settings().Delta
	if page.LearnedSpeed != nil {
		page.Speed = cmp.Or(page.Speed, 1)
	}
	page.Drain, err = p.Service.Drain(ctx, page.Name, false)
	if err != nil {
		return nil, err
	}
	if page.Holds, err = p.Service.Store.HoldsOn(ctx, page.Name, maxListed); err != nil {
		return nil, err
	}
	page.Tenants, err = p.tenants(ctx, page.Name)
	return page, err
}

// tenants has the TaskManagers of polled clusters, and then those that only a hook has told of.
func (p *Pages) tenants(ctx context.Context, name string) (tenants []tenant, err error) {
	snapshot := p.Service.Snapshot()
	if node := snapshot.Node(name); node != nil {
		for _, tm := range node.TaskManagers {
			one := tenant{Cluster: tm.Cluster.Name, TaskManager: tm.ID, Slots: tm.Slots, InUse: tm.Occupancy.Latest()}
			one.AreJobsKnown = tm.SlotsByJob != nil || one.InUse == 0
			for _, id := range slices.Sorted(maps.Keys(tm.SlotsByJob)) {
				one.Jobs = append(one.Jobs, tm.Cluster.Jobs[id].Name)
			}
			tenants = append(tenants, one)
		}
	}
	names, err := p.Service.ClusterNames(ctx)
	if err != nil {
		return nil, err
	}
	unpolled := slices.DeleteFunc(names, func(cluster string) bool { return snapshot.Clusters[cluster] != nil })
	stored, err := p.Service.Store.Clusters(ctx, nil, unpolled)
	for _, cluster := range unpolled {
		namespace := snapshot.NamespaceOf(cluster)
		for _, tm := range stored[cluster].State.TaskManagers {
			if snapshot.Locate(namespace, tm.ID, tm.Host).Node == name {
				tenants = append(tenants, tenant{Cluster: cluster, TaskManager: tm.ID, Slots: tm.Slots, InUse: tm.Slots - tm.FreeSlots})
			}
		}
	}
	return tenants, err
}
