package server

import (
	"cmp"
	"context"
	"errors"

	"github.com/danielgtaylor/huma/v2"
	"github.com/gin-gonic/gin"

	"slotwise/internal/fleet"
	"slotwise/internal/protocol"
	"slotwise/internal/record"
	"slotwise/internal/server/access"
)

type hookKey struct{}

// hookOf is the JobManager that a call came from. A check-in has none yet, as its body may tell.
func hookOf(ctx context.Context) record.Caller { return ctx.Value(hookKey{}).(record.Caller) }

// placeHook finds out whose hook is calling, before any of its body is read.
func (s *server) placeHook(c *gin.Context) {
	if roleFor(c) != access.Hook {
		return
	}
	ctx := c.Request.Context()
	hook := record.Caller{Host: c.RemoteIP()}
	if c.FullPath() != checkInsPath && protocol.IsClusterName(c.Param("cluster")) {
		var err error
		hook, err = s.identifyHook(callerOf(ctx), hook.Host, c.Param("cluster"), nil)
		if refusal, isRefused := errors.AsType[huma.StatusError](err); isRefused {
			refuse(c, refusal.GetStatus(), refusal.Error())
			return
		}
	}
	c.Request = c.Request.WithContext(context.WithValue(ctx, hookKey{}, hook))
}

// identifyHook takes the name in the call's path. The check-in is nil for other calls. An error is a [huma.StatusError].
func (s *server) identifyHook(caller access.Caller, host, named string, checkIn *protocol.CheckIn) (_ record.Caller, err error) {
	snapshot := s.Status.Snapshot()
	hook := record.Caller{Host: host, IsConfined: !caller.Has(access.Hook)}
	namespace := caller.Namespace
	if namespace != "" {
		hook.Cluster, err = clusterOfAccount(snapshot, caller, named, checkIn != nil)
	} else {
		hook.Cluster, err = clusterOfToken(snapshot, caller, host, named, cmp.Or(checkIn, &protocol.CheckIn{}))
		namespace = snapshot.NamespaceOf(hook.Cluster)
	}
	if err != nil {
		return hook, huma.Error403Forbidden(err.Error())
	}
	hook.IsOnKubernetes = namespace != ""
	if err := s.Roster.Admit(namespace, hook.Cluster, s.Status.Now()); err != nil {
		return hook, huma.Error429TooManyRequests(err.Error())
	}
	return hook, nil
}

// clusterOfAccount goes by the pod that the token is bound to, as the watch shows it. The hook says nothing that counts.
func clusterOfAccount(snapshot *fleet.Snapshot, caller access.Caller, named string, isCheckIn bool) (string, error) {
	pod := snapshot.Pod(fleet.PodName{Namespace: caller.Namespace, Name: caller.Pod})
	cluster := clusterOfJobManager(snapshot, pod)
	if cluster == "" {
		return "", errors.New("this token is not that of a JobManager's pod, with the labels app and component, that the service has seen")
	}
	// Until its first check-in is answered, a hook knows only its own label.
	if !isCheckIn && named != cluster && named != pod.Flink.App {
		return "", errors.New("this token is only for the hook of the cluster " + cluster)
	}
	return cluster, nil
}

func clusterOfJobManager(snapshot *fleet.Snapshot, pod *fleet.Pod) string {
	if !pod.IsJobManager() {
		return ""
	}
	return snapshot.ClusterOf(pod.Namespace, pod.Flink)
}

// clusterOfToken is for a token from the file. A namespace and an id in the check-in are one more way to spell a
// name, so the token must be for that name.
func clusterOfToken(snapshot *fleet.Snapshot, caller access.Caller, host, named string, checkIn *protocol.CheckIn) (string, error) {
	names := snapshot.Names
	byRef := ""
	if checkIn.Ref != nil && caller.SpeaksFor(names.Of(*checkIn.Ref)) {
		byRef = names.Of(*checkIn.Ref)
	}
	// A hook that was given no name calls itself by its id, which a cluster in another namespace may have kept as its name.
	isANamesake := byRef != "" && !checkIn.NamedByUser && names.Ref(named).Namespace != ""
	byPod := clusterOfJobManager(snapshot, snapshot.PodAt(host))
	switch {
	case names.IsFixed(byRef):
		return byRef, nil
	case names.IsFixed(named) && caller.SpeaksFor(named) && !isANamesake:
		return named, nil
	case byPod != "":
		return byPod, nil
	case byRef != "" && (!checkIn.NamedByUser || snapshot.NamespaceOf(byRef) != ""):
		return byRef, nil
	case caller.SpeaksFor(named):
		return named, nil
	}
	return "", errors.New("this token is for the hook of another cluster")
}
