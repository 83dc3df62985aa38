package server

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"slotwise/internal/record"
	"slotwise/internal/status"
	"slotwise/internal/store"
	"slotwise/slots"
)

type quarantineRequest struct {
	Reason  string  `json:"reason" minLength:"1" maxLength:"500" pattern:"^[^\\x00]*$"`
	Seconds float64 `json:"seconds" minimum:"1" maximum:"31622400" doc:"How long it holds, from now"`
	Drain   bool    `json:"drain,omitempty" doc:"Move running jobs off the node too"`
}

type quarantineInput struct {
	NodePath
	IfNoneMatch string `header:"If-None-Match" doc:"With *, a quarantine that the node has is not replaced"`
	Body        quarantineRequest
}

type releaseInput struct {
	NodePath
	IfMatch string `header:"If-Match" doc:"The quarantine's beganAt in Unix microseconds, so that no other one is ended"`
}

type drainInput struct {
	NodePath
	AcceptsHighAvailability bool `query:"acceptHighAvailability" doc:"A JobManager that has high availability leaves the node empty"`
}

type quarantineList struct {
	Quarantines []record.Quarantine `json:"quarantines"`
}

func (s *server) addQuarantineRoutes() {
	const path = "/api/v1/nodes/{node}/quarantine"
	route(s, operation(http.MethodPut, path, "put-quarantine", "Keep the work of all clusters off a node"), s.quarantine)
	route(s, operation(http.MethodDelete, path, "delete-quarantine", "End a node's quarantine"),
		func(ctx context.Context, input *releaseInput) (*struct{}, error) {
			tag, _ := strconv.ParseInt(strings.Trim(input.IfMatch, `"`), 10, 54) // Any other text names no quarantine.
			return nil, s.Store.EndQuarantine(ctx, input.Node, max(0, tag))
		})
	get(s, "/api/v1/nodes/{node}/drain", "get-drain", "Say whether a node is safe to stop, and how far each job has come", s.drain)
	get(s, "/api/v1/quarantines", "list-quarantines", "List the quarantines that hold now",
		func(ctx context.Context, _ *struct{}) (quarantineList, error) {
			rules, err := s.Store.Rules(ctx)
			list := quarantineList{[]record.Quarantine{}}
			for _, node := range slices.Sorted(maps.Keys(rules.Quarantines)) {
				if quarantine := rules.Quarantines.Of(node, s.Status.Now()); quarantine != nil {
					list.Quarantines = append(list.Quarantines, *quarantine)
				}
			}
			return list, err
		})
}

func (s *server) quarantine(ctx context.Context, input *quarantineInput) (*reply[record.Quarantine], error) {
	reason := strings.TrimSpace(input.Body.Reason)
	if reason == "" {
		return nil, &slots.FieldError{Field: "reason", Problem: "must not be blank"}
	}
	if err := s.checkNodeOrHost(ctx, input.Node); err != nil {
		return nil, notFound(err, "node", input.Node)
	}
	now := s.Status.Now()
	quarantine := record.Quarantine{
		Node:      input.Node,
		Reason:    reason,
		Drain:     input.Body.Drain,
		BeganAt:   now,
		BeganBy:   record.ActorOf(ctx),
		ExpiresAt: now.Add(time.Duration(input.Body.Seconds * float64(time.Second))),
	}
	mayReplace := input.IfNoneMatch != "*"
	return &reply[record.Quarantine]{quarantine}, s.Store.Quarantine(ctx, quarantine, mayReplace)
}

func (s *server) drain(ctx context.Context, input *drainInput) (status.DrainStatus, error) {
	found, err := s.Status.Drain(ctx, input.Node, input.AcceptsHighAvailability)
	// A drained node may be gone by now, but a typo must not look like an empty node.
	if err == nil && !found.Draining {
		err = s.checkNodeOrHost(ctx, input.Node)
	}
	return found, notFound(err, "node", input.Node)
}

// checkNodeOrHost refuses an unknown name, so that a typo does not look like a successful quarantine.
func (s *server) checkNodeOrHost(ctx context.Context, name string) error {
	if s.Status.Snapshot().Node(name) != nil {
		return nil
	}
	clusters, err := s.Status.Briefs(ctx)
	if err != nil {
		return err
	}
	runsThere := func(tm status.TaskManagerStatus) bool { return cmp.Or(tm.Node, tm.Host) == name }
	for _, cluster := range clusters {
		if slices.ContainsFunc(cluster.TaskManagers, runsThere) {
			return nil
		}
	}
	return store.ErrNotFound
}
