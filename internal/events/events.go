// Package events tells a job's owner what Slotwise has done, by Kubernetes Events on the JobManager's pod.
package events

import (
	"context"
	"strings"

	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/record"

	"slotwise/internal/fleet"
)

// Recorder does nothing until it has a sink.
type Recorder struct {
	fleet.Live
	Sink record.EventRecorder
}

// Start sends the Events through a client of the core API, until the context ends.
func (r *Recorder) Start(ctx context.Context, client rest.Interface) {
	broadcaster := record.NewBroadcaster(record.WithContext(ctx))
	broadcaster.StartRecordingToSink(sink{ctx, client})
	r.Sink = broadcaster.NewRecorder(nil, core.EventSource{Component: "slotwise"})
}

// Tell never waits. It does nothing for a cluster outside Kubernetes.
func (r *Recorder) Tell(cluster, reason, message string) {
	const maxMessageBytes = 1000
	if r.Sink == nil {
		return
	}
	for _, pod := range r.Snapshot().JobManagersOf(cluster) {
		subject := &core.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: types.UID(pod.Flink.UID)}
		r.Sink.Event(subject, core.EventTypeNormal, reason, strings.ToValidUTF8(message[:min(len(message), maxMessageBytes)], ""))
	}
}

// sink spares the binary client-go's typed client, which brings in the types of all API groups.
type sink struct {
	ctx    context.Context
	client rest.Interface
}

func (s sink) Create(event *core.Event) (*core.Event, error) {
	return s.send(s.client.Post().Body(event), event)
}

func (s sink) Update(event *core.Event) (*core.Event, error) {
	return s.send(s.client.Put().Name(event.Name).Body(event), event)
}

func (s sink) Patch(event *core.Event, patch []byte) (*core.Event, error) {
	return s.send(s.client.Patch(types.StrategicMergePatchType).Name(event.Name).Body(patch), event)
}

func (s sink) send(request *rest.Request, event *core.Event) (*core.Event, error) {
	stored := &core.Event{}
	return stored, request.Namespace(event.Namespace).Resource("events").Do(s.ctx).Into(stored)
}
