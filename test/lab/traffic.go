package lab

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"slotwise/internal/protocol"
)

// Traffic is a steady stream of orderings. As from a hook, a request with no answer is an error.
type Traffic struct {
	mutex sync.Mutex
	calls []Call
	stop  func()
}

// Call is one request of the stream.
type Call struct {
	Request protocol.Request
	Answer  protocol.Answer
	Err     error
}

// Order asks for an ordering in the lab's cluster.
func (s *Service) Order(ctx context.Context, request protocol.Request) (answer protocol.Answer, err error) {
	err = s.Call(ctx, http.MethodPost, "/api/v1/clusters/"+Cluster+"/orderings", request, &answer)
	return answer, err
}

// OneSlot asks for a slot on any of the lab's nodes.
func (l *Lab) OneSlot(id string) protocol.Request {
	request := protocol.Request{RequestID: id, Jobs: []protocol.Job{{ID: id, Slots: 1}}}
	for _, node := range l.Nodes {
		taskManager := protocol.TaskManager{ID: node.TaskManagerID(), Host: node.Address, Slots: 8, FreeSlots: 8}
		request.TaskManagers = append(request.TaskManagers, taskManager)
	}
	return request
}

// StartTraffic sends requests one after the other, to each of the services in turn.
func (l *Lab) StartTraffic(request func(id string) protocol.Request, services ...*Service) *Traffic {
	// Far above the hook's deadline, as tests share their cores. The benchmark has the real times.
	const timeout = 2 * time.Second
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	t := &Traffic{stop: func() { cancel(); running.Wait() }}
	running.Go(func() {
		for i := 0; Sleep(ctx, 20*time.Millisecond) == nil; i++ {
			limited, cancel := context.WithTimeout(context.Background(), timeout)
			call := Call{Request: request(fmt.Sprint("request-", i))}
			call.Answer, call.Err = services[i%len(services)].Order(limited, call.Request)
			cancel()
			t.mutex.Lock()
			t.calls = append(t.calls, call)
			t.mutex.Unlock()
		}
	})
	l.onClose(t.stop)
	return t
}

// Await waits for five calls in a row, from now on, that pass the check.
func (t *Traffic) Await(ctx context.Context, passes func(Call) bool) error {
	const inARow = 5
	before := len(t.callsSoFar())
	return Await(ctx, 2*time.Minute, func() error {
		calls := t.callsSoFar()[before:]
		if len(calls) < inARow || slices.ContainsFunc(calls[len(calls)-inARow:], func(call Call) bool { return !passes(call) }) {
			return fmt.Errorf("the last calls are %+v", calls[max(0, len(calls)-inARow):])
		}
		return nil
	})
}

// Stop returns all calls.
func (t *Traffic) Stop() []Call {
	t.stop()
	return t.callsSoFar()
}

func (t *Traffic) callsSoFar() []Call {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.calls
}
