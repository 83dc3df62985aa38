package lab

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// Network is a network namespace with no name, so it ends with its last process. Nil stands for the machine's own.
type Network struct{ namespace *os.File }

// NewNetwork needs root. The namespace has no link to any other.
func (l *Lab) NewNetwork() (*Network, error) {
	n := &Network{}
	unshare := func() error { return unix.Unshare(unix.CLONE_NEWNET) }
	err := onOwnThread(unshare, func() (err error) {
		n.namespace, err = threadsNetwork()
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("making a network namespace: %w", err)
	}
	l.OnClose(func() { _ = n.namespace.Close() })
	return n, nil
}

// Path names the namespace to ip and nsenter.
func (n *Network) Path() string { return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), n.namespace.Fd()) }

// Do puts the sockets and the processes that work itself makes into the namespace.
func (n *Network) Do(work func() error) error {
	if n == nil {
		return work()
	}
	return onOwnThread(func() error { return join(n.namespace) }, work)
}

// Dial takes only an IP address, as the machine's resolver knows nothing of the namespace.
func (n *Network) Dial(ctx context.Context, protocol, address string) (connection net.Conn, err error) {
	err = n.Do(func() error {
		connection, err = new(net.Dialer).DialContext(ctx, protocol, address)
		return err
	})
	return connection, err
}

// Transport makes HTTP calls within the namespace.
func (n *Network) Transport() *http.Transport { return &http.Transport{DialContext: n.Dial} }

// Publish serves a URL of the lab's network on the machine's own loopback, for a browser.
func (l *Lab) Publish(inside string) (string, error) {
	target, err := url.Parse(inside)
	if err != nil {
		return "", err
	}
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport = l.Network.Transport()
	server := httptest.NewServer(proxy)
	l.OnClose(server.Close)
	return server.URL, nil
}

// onOwnThread brings the thread back, since a thread that ends takes the processes that it has started with it.
func onOwnThread(leave, work func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	home, err := threadsNetwork()
	if err != nil {
		return err
	}
	defer home.Close()
	if err := leave(); err != nil {
		return err
	}
	return errors.Join(work(), join(home))
}

func threadsNetwork() (*os.File, error) { return os.Open("/proc/thread-self/ns/net") }

func join(namespace *os.File) error { return unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET) }
