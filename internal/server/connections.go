package server

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"slotwise/internal/quota"
)

const (
	// maxConnectionBytes has room for about 4,000 connections. The addresses of callers share it.
	maxConnectionBytes = 256 << 20
	// These are about what a connection's buffers take, and what a byte of headers can take once it is parsed.
	bytesOfAConnection, bytesOfAHeaderByte = 64 << 10, 20
	maxHeaderBytes                         = 32 << 10
)

// Connections bound what callers can take before any handler knows who they are.
type Connections struct{ pool *quota.Pool }

// NewConnections are for all ports together.
func NewConnections() Connections { return Connections{quota.NewPool(maxConnectionBytes)} }

// Listen returns the listener, and the server that must serve it. The TLS config may be nil.
func (c Connections) Listen(plain net.Listener, config *tls.Config, handler http.Handler) (net.Listener, *http.Server) {
	var listener net.Listener = sharedListener{plain, c.pool}
	if config != nil {
		listener = tls.NewListener(listener, config)
	}
	return listener, &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			shared := r.Context().Value(connectionKey{}).(*sharedConnection)
			shared.isServing.Store(true)
			defer shared.endRequest()
			handler.ServeHTTP(w, r)
		}),
		ConnContext: func(ctx context.Context, connection net.Conn) context.Context {
			if secure, isTLS := connection.(*tls.Conn); isTLS {
				connection = secure.NetConn()
			}
			return context.WithValue(ctx, connectionKey{}, connection)
		},
		MaxHeaderBytes:    maxHeaderBytes,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       30 * time.Second,
		WriteTimeout:      time.Minute,
		IdleTimeout:       2 * time.Minute,
	}
}

type connectionKey struct{}

type sharedListener struct {
	net.Listener
	pool *quota.Pool
}

// Accept closes the connections that there is no room for.
func (l sharedListener) Accept() (net.Conn, error) {
	for {
		accepted, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		shared := &sharedConnection{TCPConn: accepted.(*net.TCPConn), pool: l.pool}
		if shared.holdAnew() {
			return shared, nil
		}
		_ = accepted.Close()
	}
}

// sharedConnection holds room for its buffers, and for the headers of its current request.
type sharedConnection struct {
	*net.TCPConn
	pool    *quota.Pool
	holding atomic.Pointer[quota.Holding]
	// isServing is set while what arrives is a body, which the intake counts.
	isServing atomic.Bool
}

func (c *sharedConnection) holdAnew() bool {
	host, _, _ := net.SplitHostPort(c.RemoteAddr().String()) // A TCP address always has a port.
	// Closing waits for a read in progress, which may be waiting for the pool.
	holding := c.pool.Hold(host, func() { go c.Close() })
	if last := c.holding.Swap(holding); last != nil {
		last.Release()
	}
	return holding.Grow(bytesOfAConnection)
}

func (c *sharedConnection) endRequest() {
	c.holdAnew() // Without room, the next read fails.
	c.isServing.Store(false)
}

func (c *sharedConnection) Read(into []byte) (int, error) {
	count, err := c.TCPConn.Read(into)
	if !c.isServing.Load() && !c.holding.Load().Grow(bytesOfAHeaderByte*count) {
		return 0, errNoRoom
	}
	return count, err
}

func (c *sharedConnection) Close() error {
	c.holding.Load().Release()
	return c.TCPConn.Close()
}
