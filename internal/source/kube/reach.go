package kube

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
)

// proxyPatience is short, as a firewall between the control plane and the pods drops packets in silence.
const proxyPatience = 3 * time.Second

// Outside reaches Services from wherever the kubeconfig works.
type Outside struct {
	cluster   *Cluster
	server    *url.URL
	transport http.RoundTripper
}

// FromOutside calls nothing yet.
func (c *Cluster) FromOutside() (*Outside, error) {
	server, _, err := rest.DefaultServerUrlFor(c.config)
	if err != nil {
		return nil, err
	}
	transport, err := rest.TransportFor(c.config)
	return &Outside{c, server, transport}, err
}

// TransportTo takes requests with no body through the apiserver's proxy, or where that is closed, through a port-forward.
func (o *Outside) TransportTo(service FlinkService) http.RoundTripper {
	forward := func(ctx context.Context, _, _ string) (net.Conn, error) { return o.cluster.forward(ctx, service) }
	return &firstThatWorks{proxy: proxied{o, service.proxyPath}, forwarded: &http.Transport{DialContext: forward}}
}

type proxied struct {
	*Outside
	path string
}

func (p proxied) RoundTrip(request *http.Request) (*http.Response, error) {
	target, err := url.Parse(p.server.JoinPath(p.path).String() + request.URL.RequestURI())
	if err != nil {
		return nil, err
	}
	request = request.Clone(request.Context())
	request.URL, request.Host = target, ""
	return p.transport.RoundTrip(request)
}

// firstThatWorks keeps to a way once it has worked.
type firstThatWorks struct {
	proxy, forwarded http.RoundTripper
	chosen           atomic.Pointer[http.RoundTripper]
}

func (f *firstThatWorks) RoundTrip(request *http.Request) (*http.Response, error) {
	if way := f.chosen.Load(); way != nil {
		return (*way).RoundTrip(request)
	}
	proxyErr := f.tryProxy(request)
	if proxyErr == nil {
		f.chosen.Store(&f.proxy)
		return f.proxy.RoundTrip(request)
	}
	reply, err := f.forwarded.RoundTrip(request)
	switch {
	case err == nil:
		f.chosen.Store(&f.forwarded)
		return reply, nil
	case apierrors.IsForbidden(err) && errors.Is(proxyErr, context.DeadlineExceeded):
		// The proxy is then the only way, and the JobManager may just be slow.
		return f.proxy.RoundTrip(request)
	}
	return nil, fmt.Errorf("through the apiserver's proxy: %w; through a port-forward: %w", proxyErr, err)
}

func (f *firstThatWorks) tryProxy(request *http.Request) error {
	ctx, cancel := context.WithTimeout(request.Context(), proxyPatience)
	defer cancel()
	reply, err := f.proxy.RoundTrip(request.WithContext(ctx))
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if reply.StatusCode == http.StatusForbidden || reply.StatusCode >= http.StatusInternalServerError {
		return errors.New(reply.Status)
	}
	return nil
}
