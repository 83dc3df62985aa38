package kube

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"

	core "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"
)

// forward connects to a pod of the Service through its kubelet. Unlike kubectl, it opens no port on this machine.
func (c *Cluster) forward(ctx context.Context, service FlinkService) (net.Conn, error) {
	pod, port, err := c.podBehind(ctx, service)
	if err != nil {
		return nil, err
	}
	transport, upgrader, err := spdy.RoundTripperFor(c.config)
	if err != nil {
		return nil, err
	}
	target := c.core.Post().Namespace(service.Ref.Namespace).Resource("pods").Name(pod).SubResource("portforward").URL()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target.String(), nil)
	if err != nil {
		return nil, err
	}
	tunnel, _, err := spdy.Negotiate(upgrader, &http.Client{Transport: transport}, request, portforward.PortForwardProtocolV1Name)
	if err != nil {
		return nil, err
	}
	headers := http.Header{}
	headers.Set(core.PortHeader, fmt.Sprint(port))
	headers.Set(core.PortForwardRequestIDHeader, "0")
	// The kubelet connects once it has both streams.
	headers.Set(core.StreamType, core.StreamTypeError)
	_, errorsErr := tunnel.CreateStream(headers)
	headers.Set(core.StreamType, core.StreamTypeData)
	data, dataErr := tunnel.CreateStream(headers)
	if err := errors.Join(errorsErr, dataErr); err != nil {
		return nil, errors.Join(err, tunnel.Close())
	}
	near, far := net.Pipe()
	relay := func(to io.Writer, from io.Reader) {
		_, _ = io.Copy(to, from) // The caller sees its connection end.
		_ = errors.Join(far.Close(), tunnel.Close())
	}
	go relay(far, data)
	go relay(data, far)
	return near, nil
}

func (c *Cluster) podBehind(ctx context.Context, service FlinkService) (name string, port int32, _ error) {
	if len(service.selector) == 0 {
		return "", 0, errors.New("the Service selects no pod")
	}
	var pods core.PodList
	request := c.core.Get().Namespace(service.Ref.Namespace).Resource("pods")
	if err := request.Param("labelSelector", service.selector.String()).Param("fieldSelector", "status.phase=Running").Do(ctx).Into(&pods); err != nil {
		return "", 0, err
	}
	for _, pod := range pods.Items {
		port := service.targetPort.IntVal
		for _, named := range mainContainer(&pod).Ports {
			if port == 0 && named.Name == service.targetPort.StrVal {
				port = named.ContainerPort
			}
		}
		if pod.DeletionTimestamp == nil && port != 0 {
			return pod.Name, port, nil
		}
	}
	return "", 0, errors.New("no pod of the Service runs")
}
