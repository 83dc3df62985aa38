package main

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"slotwise/internal/protocol"
	"slotwise/test/lab"
	"slotwise/test/synthetic"
)

const (
	floodCallers = 60
	floodLength  = time.Minute
	// chartMemory is the chart's limit. The service is not killed at it, so that an excess shows by how much.
	chartMemory = 1 << 30
	// goMemory is what the service makes of that limit in a container.
	goMemory = chartMemory * 8 / 10
)

// floodResult is how the service fared while many callers sent it the worst bodies.
type floodResult struct {
	// Owners is how many teams the callers belong to.
	Owners int `json:"owners"`
	// InWaves is set if all callers send the same body at a time. Otherwise each is at another.
	InWaves       bool    `json:"inWaves"`
	PeakMegabytes float64 `json:"peakMegabytes"`
	// Replies counts the statuses of each kind of body. 0 is for a connection that was closed.
	Replies        map[string]map[int]int `json:"replies"`
	UsualOrderings latencies              `json:"usualOrderings"`
}

func measureFlood(ctx context.Context, dir string) error {
	if err := os.Setenv("GOMEMLIMIT", fmt.Sprint(goMemory)); err != nil {
		return err
	}
	var all []floodResult
	for _, flood := range []floodResult{{Owners: 1}, {Owners: floodCallers}, {Owners: floodCallers, InWaves: true}} {
		flood.Replies = map[string]map[int]int{}
		rig := floodRig{result: flood}
		if err := lab.Step(fmt.Sprintf("Teams: %d, in waves: %t", flood.Owners, flood.InWaves), func() error { return rig.run(ctx) }); err != nil {
			return err
		}
		all = append(all, rig.result)
	}
	if err := printAndSave(dir, "flood.json", map[string]any{"floods": all}); err != nil {
		return err
	}
	for _, result := range all {
		if result.PeakMegabytes*1e6 > chartMemory {
			return errors.New("the service took more memory than the chart allows it")
		}
	}
	return nil
}

type floodRig struct {
	fleet      *synthetic.Fleet
	service    *lab.Service
	webhookURL string
	client     *http.Client

	counting sync.Mutex
	result   floodResult
}

func (r *floodRig) run(ctx context.Context) error {
	l, err := lab.New()
	if err != nil {
		return err
	}
	defer l.Close()
	if err := r.start(ctx, l); err != nil {
		return err
	}
	bodies, began := floodBodies(), time.Now()
	flooding, stop := context.WithTimeout(ctx, floodLength)
	defer stop()
	var callers sync.WaitGroup
	for caller := range floodCallers {
		callers.Go(func() {
			for n := caller; flooding.Err() == nil; n++ {
				if r.result.InWaves {
					n = len(bodies) * int(time.Since(began).Milliseconds()) / int(floodLength.Milliseconds())
				}
				r.send(flooding, caller%r.result.Owners, bodies[n%len(bodies)])
			}
		})
	}
	var usual []sample
	for n := 0; lab.Sleep(flooding, 100*time.Millisecond) == nil; n++ {
		usual = append(usual, r.orderAsUsual(ctx, n))
	}
	callers.Wait()
	r.result.UsualOrderings = summarise(usual)
	peak, err := r.service.PeakBytes()
	r.result.PeakMegabytes = rounded(float64(peak) / 1e6)
	return errors.Join(err, r.service.AwaitSuccess(ctx, "/readyz"))
}

// start gives each team a token for a cluster of its own, with which it may change settings too.
func (r *floodRig) start(ctx context.Context, l *lab.Lab) (err error) {
	r.fleet, err = l.StartSynthetic(fleetDividedBy(10))
	if err != nil {
		return err
	}
	tokens := fmt.Sprintf("%s,usual,,hook:%s\n", tokenOf("usual"), synthetic.ClusterName(0))
	for owner := range r.result.Owners {
		tokens += fmt.Sprintf("%s,%s,,hook:%[2]s\n", tokenOf(teamOf(owner)), teamOf(owner))
		tokens += fmt.Sprintf("%s,admin-%s,,admin\n", tokenOf("admin-"+teamOf(owner)), teamOf(owner))
	}
	authFile := filepath.Join(l.Dir, "auth.csv")
	webhook, err := l.NewWebhook()
	if err := errors.Join(err, os.WriteFile(authFile, []byte(tokens), 0o600)); err != nil {
		return err
	}
	r.webhookURL = webhook.URL()
	r.client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: floodCallers, TLSClientConfig: &tls.Config{RootCAs: webhook.Authorities()}}}
	r.service, err = l.StartService(ctx, r.fleet.Flags(), webhook.Flags(), defaultTimes, []string{"--auth-file", authFile})
	if err != nil {
		return err
	}
	return lab.Await(ctx, time.Minute, func() error {
		if r.orderAsUsual(ctx, 0).failed {
			return errors.New("a usual ordering is not applied")
		}
		return nil
	})
}

func teamOf(owner int) string    { return fmt.Sprint("team-", owner) }
func tokenOf(user string) string { return "the-token-of-the-user-" + user }

func (r *floodRig) send(ctx context.Context, owner int, body floodBody) {
	url, user := r.service.URL+strings.Replace(body.path, "{cluster}", teamOf(owner), 1), teamOf(owner)
	switch {
	case body.path == reviewPath:
		url = r.webhookURL
	case body.method != http.MethodPost:
		user = "admin-" + user
	}
	request, _ := http.NewRequestWithContext(ctx, body.method, url, bytes.NewReader(body.content))
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Authorization", "Bearer "+tokenOf(user))
	status := 0
	if reply, err := r.client.Do(request); err == nil {
		_, _ = io.Copy(io.Discard, reply.Body) // Only the status counts.
		_ = reply.Body.Close()
		status = reply.StatusCode
	}
	if ctx.Err() != nil {
		return
	}
	r.counting.Lock()
	defer r.counting.Unlock()
	if r.result.Replies[body.name] == nil {
		r.result.Replies[body.name] = map[int]int{}
	}
	r.result.Replies[body.name][status]++
}

func (r *floodRig) orderAsUsual(ctx context.Context, n int) sample {
	var answer protocol.Answer
	request := r.fleet.Request(0, fmt.Sprint(time.Now().UnixNano(), "-", n), 4)
	began := time.Now()
	_, err := r.service.CallAs(ctx, tokenOf("usual"), http.MethodPost, "/api/v1/clusters/"+synthetic.ClusterName(0)+"/orderings", request, &answer)
	return sample{took: time.Since(began), failed: err != nil || !answer.Apply, degraded: answer.Degraded}
}
