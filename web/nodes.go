package web

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"slotwise/internal/status"
	"slotwise/internal/store"
)

const nodesOnAPage = 100

type nodeList struct {
	Columns                 []column
	Nodes                   []status.NodeStatus
	From, To, Matching, All int
	Previous, Next          string
}

type column struct {
	Key, Title string
	IsNumber   bool
	order      func(a, b status.NodeStatus) int
	// Sorted is a value of aria-sort, and Link the sort that a click asks for.
	Sorted, Link string
}

func by[T cmp.Ordered](key, title string, isNumber bool, value func(status.NodeStatus) T) column {
	order := func(a, b status.NodeStatus) int { return cmp.Compare(value(a), value(b)) }
	return column{Key: key, Title: title, IsNumber: isNumber, order: order}
}

func nodeColumns() []column {
	type node = status.NodeStatus
	return []column{
		by("name", "Node", false, func(n node) string { return n.Name }),
		by("tier", "Tier", false, func(n node) string { return strconv.Itoa(n.State.Tier()) + string(n.State) }),
		by("load", "CPU load", true, node.Load),
		by("memory", "Memory", true, node.MemoryLoad),
		by("c", "C", true, func(n node) float64 { return n.C }),
		by("m", "M", true, func(n node) float64 { return n.M }),
		by("p", "P", true, func(n node) float64 { return n.P }),
		by("age", "Reading", true, func(n node) int64 { return -n.ReadAt.Unix() }),
	}
}

func (p Pages) nodes(ctx context.Context, q query) (any, error) {
	from, err := q.number("from", 0, 0, 1e6)
	if err != nil {
		return nil, err
	}
	nodes, err := p.Service.Nodes(ctx)
	list := nodeList{Columns: nodeColumns(), All: len(nodes)}
	wanted := strings.ToLower(strings.TrimSpace(q.Get("q")))
	nodes = slices.DeleteFunc(nodes, func(n status.NodeStatus) bool {
		hasBadge := string(n.State) == wanted || (wanted == "hot" && n.Hot) || (wanted == "slow" && n.Slow)
		return !hasBadge && !strings.Contains(strings.ToLower(n.Name), wanted)
	})
	key, isDescending := strings.CutPrefix(cmp.Or(q.Get("sort"), "-load"), "-")
	for i := range list.Columns {
		switch c := &list.Columns[i]; {
		case c.Key == key && isDescending:
			c.Sorted, c.Link = "descending", c.Key
			slices.SortStableFunc(nodes, func(a, b status.NodeStatus) int { return c.order(b, a) })
		case c.Key == key:
			c.Sorted, c.Link = "ascending", "-"+c.Key
			slices.SortStableFunc(nodes, c.order)
		case c.IsNumber:
			c.Link = "-" + c.Key
		default:
			c.Link = c.Key
		}
	}
	list.Matching = len(nodes)
	list.From = min(int(from), max(0, len(nodes)-1))
	list.To = min(list.From+nodesOnAPage, len(nodes))
	list.Nodes = nodes[list.From:list.To]
	if list.From > 0 {
		list.Previous = strconv.Itoa(max(0, list.From-nodesOnAPage))
	}
	if list.To < len(nodes) {
		list.Next = strconv.Itoa(list.To)
	}
	return list, err
}

type nodePage struct {
	status.NodeStatus
	All     int
	Hours   string
	Charts  []lineChart
	Tenants []tenant
	Drain   status.DrainStatus
}

type tenant struct {
	Cluster, TaskManager string
	Slots, InUse         int
	Jobs                 []string
}

func (p Pages) node(ctx context.Context, q query) (any, error) {
	hours, badHours := q.number("hours", 1, 0, 8760)
	nodes, err := p.Service.Nodes(ctx)
	i := slices.IndexFunc(nodes, func(n status.NodeStatus) bool { return n.Name == q.Get("name") })
	if badHours != nil || i < 0 {
		return nil, cmp.Or(badHours, err, store.ErrNotFound)
	}
	page := nodePage{NodeStatus: nodes[i], All: len(nodes), Hours: strconv.FormatFloat(hours, 'f', -1, 64)}
	now := p.Service.Now()
	scores, err := p.Service.Store.ScoreHistory(ctx, page.Name, now.Add(-time.Duration(hours*float64(time.Hour))), now, 50_000)
	if err != nil {
		return nil, err
	}
	page.Charts = chartsOf(scores, len(nodes))
	page.Drain, err = p.Service.Drain(ctx, page.Name)
	if err != nil {
		return nil, err
	}
	page.Tenants, err = p.tenants(ctx, page.Name)
	return page, err
}

// tenants has the TaskManagers of polled clusters, and then those that only a hook has told of.
func (p Pages) tenants(ctx context.Context, name string) (tenants []tenant, err error) {
	snapshot := p.Service.Snapshot()
	if node := snapshot.Node(name); node != nil {
		for _, tm := range node.TaskManagers {
			one := tenant{Cluster: tm.Cluster.Name, TaskManager: tm.ID, Slots: tm.Slots, InUse: tm.Occupancy.Latest()}
			for _, id := range slices.Sorted(maps.Keys(tm.SlotsByJob)) {
				one.Jobs = append(one.Jobs, tm.Cluster.Jobs[id].Name)
			}
			tenants = append(tenants, one)
		}
	}
	names, err := p.Service.Store.ClusterNames(ctx)
	slices.Sort(names)
	for _, cluster := range slices.DeleteFunc(names, func(cluster string) bool { return snapshot.Clusters[cluster] != nil }) {
		state, err := p.Service.Store.ClusterState(ctx, cluster)
		if err != nil {
			return nil, err
		}
		for _, tm := range state.TaskManagers {
			if snapshot.Locate(tm.ID, tm.Host).Node == name {
				tenants = append(tenants, tenant{Cluster: cluster, TaskManager: tm.ID, Slots: tm.Slots, InUse: tm.Slots - tm.FreeSlots})
			}
		}
	}
	return tenants, err
}
