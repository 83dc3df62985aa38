package lab

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/go-resty/resty/v2"

	"slotwise/internal/record"
	"slotwise/internal/status"
)

// Service is the slotwise binary, on its private Postgres.
type Service struct {
	*Process
	URL string

	lab       *Lab
	rest      *resty.Client
	arguments []string
}

// ExporterFlags make the service read the nodes through node_exporter, and never from Kubernetes.
func (l *Lab) ExporterFlags() []string {
	flags := []string{"--kubernetes=false"}
	for _, node := range l.Nodes {
		flags = append(flags, "--node-exporter", node.Name+"="+node.ExporterURL)
	}
	return flags
}

// Flags make the service poll this cluster.
func (f *Flink) Flags() []string { return []string{"--flink", Cluster + "=" + f.URL} }

// StartService runs slotwise serve, and waits until it is ready.
func (l *Lab) StartService(ctx context.Context, flags ...[]string) (*Service, error) {
	s := l.newService("http", flags)
	return s, s.Start(ctx)
}

// LaunchService is StartService with no wait.
func (l *Lab) LaunchService(flags ...[]string) (*Service, error) {
	s := l.newService("http", flags)
	return s, s.Launch()
}

// ServiceAt is a service that runs in a pod.
func (l *Lab) ServiceAt(url, token string) *Service {
	return &Service{URL: url, lab: l, rest: newRESTClient(url).SetTransport(l.Network.Transport()).SetAuthToken(token).SetDisableWarn(true)}
}

// labTimes suit a lab that shares a few cores, and whose tests wait for polls. A later flag wins.
var labTimes = []string{"--poll-interval", "1s", "--database-deadline", "3s"}

func (l *Lab) newService(scheme string, flags [][]string) *Service {
	address := FreeAddress()
	own := []string{"serve", "--listen", address, "--data-dir", filepath.Join(l.Dir, "data-"+portOf(address))}
	url := scheme + "://" + address
	return &Service{URL: url, lab: l, rest: newRESTClient(url).SetTransport(l.Network.Transport()), arguments: slices.Concat(own, labTimes, slices.Concat(flags...))}
}

// Start starts the service again after it has ended, on the same address and data.
func (s *Service) Start(ctx context.Context) error {
	if err := s.Launch(); err != nil {
		return err
	}
	return s.AwaitSuccess(ctx, "/readyz")
}

// Launch starts the process, and does not wait for it.
func (s *Service) Launch() (err error) {
	s.Process, err = s.lab.Start("slotwise", s.lab.Binary(), s.arguments...)
	if err != nil {
		return err
	}
	s.lab.OnClose(s.Stop) // Unlike a kill, this waits for Postgres.
	return nil
}

// AwaitSuccess waits until a GET of the path succeeds. It fails at once if the service ends.
func (s *Service) AwaitSuccess(ctx context.Context, path string) error {
	return s.Await(ctx, func() error { return s.Call(ctx, http.MethodGet, path, nil, nil) })
}

// FreezeAmid makes many calls at once, and freezes the service when the first has ended.
// Thaw lets it go on, waits for the calls, and says how many of them it had left unanswered.
func (s *Service) FreezeAmid(calls int, call func(n int)) (thaw func() (caught int)) {
	ended := make(chan struct{}, calls)
	for n := range calls {
		go func() {
			call(n)
			ended <- struct{}{}
		}()
	}
	<-ended
	s.Signal(syscall.SIGSTOP)
	return func() int {
		others := calls - 1
		caught := others - len(ended)
		s.Signal(syscall.SIGCONT)
		for range others {
			<-ended
		}
		return caught
	}
}

// HookConfig switches the hook on. Its deadline is long, as all of the lab shares a few cores.
func (s *Service) HookConfig() Config {
	return Config{"slotwise.url": s.URL, "slotwise.deadline": "3 s", "slotwise.check-in-interval": "1 s"}
}

// Call sends JSON to the API and decodes the reply. Either may be nil.
func (s *Service) Call(ctx context.Context, method, path string, body, reply any) error {
	return check(s.rest.R().SetContext(ctx).SetBody(body).SetResult(reply).Execute(method, path))
}

// Token is the one that the lab's own calls send.
func (s *Service) Token() string { return s.rest.Token }

// Text gets a page that is not JSON.
func (s *Service) Text(ctx context.Context, path string) (string, error) {
	reply, err := s.rest.R().SetContext(ctx).Get(path)
	return reply.String(), check(reply, err)
}

// Set changes settings for all clusters.
func (s *Service) Set(ctx context.Context, settings map[string]any) error {
	return s.Call(ctx, http.MethodPatch, "/api/v1/settings", settings, nil)
}

// Decisions are all that are stored, newest first.
func (s *Service) Decisions(ctx context.Context) ([]record.Summary, error) {
	var all []record.Summary
	var cursor int64
	for {
		var page struct {
			Decisions  []record.Summary
			NextCursor int64
		}
		err := s.Call(ctx, http.MethodGet, fmt.Sprint("/api/v1/decisions?limit=1000&cursor=", cursor), nil, &page)
		all = append(all, page.Decisions...)
		if err != nil || page.NextCursor == 0 {
			return all, err
		}
		cursor = page.NextCursor
	}
}

// Nodes are by name.
func (s *Service) Nodes(ctx context.Context) (map[string]status.NodeStatus, error) {
	var list struct{ Nodes []status.NodeStatus }
	err := s.Call(ctx, http.MethodGet, "/api/v1/nodes", nil, &list)
	nodes := map[string]status.NodeStatus{}
	for _, node := range list.Nodes {
		nodes[node.Name] = node
	}
	return nodes, err
}

// AwaitNodes waits until each of the lab's nodes passes the check.
func (s *Service) AwaitNodes(ctx context.Context, passes func(status.NodeStatus) bool) error {
	return Await(ctx, 3*time.Minute, func() error {
		nodes, err := s.Nodes(ctx)
		for _, node := range s.lab.Nodes {
			if status := nodes[node.Name]; err == nil && (status.Usage == nil || !passes(status)) {
				return fmt.Errorf("node %s is %+v, with usage %+v", node.Name, status, status.Usage)
			}
		}
		return err
	})
}

// AwaitReadings waits until the service has a reading of each node that began after the given time.
func (s *Service) AwaitReadings(ctx context.Context, since time.Time) error {
	return s.AwaitNodes(ctx, func(node status.NodeStatus) bool { return node.ReadFrom.After(since) })
}

// AwaitRest waits for readings, taken after this call, in which only the neighbours are at work.
// A JVM goes on compiling for a while after a job.
func (s *Service) AwaitRest(ctx context.Context) error {
	const restingCores = 0.045 // An idle TaskManager takes about 0.03.
	since := time.Now()
	neighbours := map[string]float64{}
	for _, node := range s.lab.Nodes {
		neighbours[node.Name] = node.neighbourCores()
	}
	return s.AwaitNodes(ctx, func(node status.NodeStatus) bool {
		return node.ReadFrom.After(since) && math.Abs(float64(node.Usage.CPU)-neighbours[node.Name]) < restingCores
	})
}
