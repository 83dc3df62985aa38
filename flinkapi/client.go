// Package flinkapi is a client of the REST API of Apache Flink 1.20 and 2.x.
package flinkapi

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/bytedance/sonic"
	"github.com/bytedance/sonic/ast"
	"github.com/go-resty/resty/v2"
)

// With encoding/json, a fleet's replies take most of a poll's CPU. This configuration copies
// each string that it decodes, which lets a reply's buffer be used again.
var decoder = sonic.ConfigStd

// Options say how to reach a REST endpoint that is behind TLS or an authenticating proxy.
type Options struct {
	// TLS holds the trusted authorities and any client certificate. Nil means the system's.
	TLS *tls.Config
	// BearerToken is sent unless the URL holds a user and password for basic authentication.
	BearerToken string
	// Address, if set, is the host and port to connect to in place of the URL's. TLS still expects the URL's host.
	Address string
	// Transport, if set, makes the calls, and TLS and Address are not used.
	Transport http.RoundTripper
	// Group is shared with the other clients of the same team. Nil means a group of its own.
	Group *Group
}

// Client calls one JobManager. The context of each call is its only deadline. It refuses a reply of
// over 32 MiB, or with over 100,000 items in its lists. All clients together read at most four replies
// of over 1 MiB at once.
type Client struct {
	rest  *resty.Client
	group *Group
}

// New returns a client of the JobManager at baseURL, which may have a path.
func New(baseURL string, options Options) (*Client, error) {
	base, err := url.Parse(baseURL)
	if err != nil || (base.Scheme != "http" && base.Scheme != "https") || base.Host == "" {
		// The URL may hold a password, so it is not repeated.
		return nil, errors.New("the URL must look like http://host:8081")
	}
	rest := resty.New().
		SetTLSClientConfig(withFlinksCipher(options.TLS)).
		SetRedirectPolicy(resty.NoRedirectPolicy()).
		SetDoNotParseResponse(true).
		SetDisableWarn(true)
	transport, err := rest.Transport()
	if err != nil {
		return nil, err
	}
	transport.MaxResponseHeaderBytes = maxHeaderBytes
	if options.Address != "" {
		dial := transport.DialContext
		transport.Proxy = nil
		transport.DialContext = func(ctx context.Context, network, _ string) (net.Conn, error) {
			return dial(ctx, network, options.Address)
		}
	}
	if options.Transport != nil {
		rest.SetTransport(options.Transport)
	}
	if base.User != nil {
		password, _ := base.User.Password()
		rest.SetBasicAuth(base.User.Username(), password)
		base.User = nil
	} else {
		rest.SetAuthToken(options.BearerToken)
	}
	return &Client{rest: rest.SetBaseURL(base.String()), group: cmp.Or(options.Group, NewGroup())}, nil
}

// CloseIdleConnections is for a client that is no longer needed.
func (c *Client) CloseIdleConnections() { c.rest.GetClient().CloseIdleConnections() }

// withFlinksCipher adds the only suite that some releases of Flink offer by default. Go has turned it off, and prefers any other.
func withFlinksCipher(given *tls.Config) *tls.Config {
	config := cmp.Or(given.Clone(), &tls.Config{MinVersion: tls.VersionTLS12})
	if config.CipherSuites == nil {
		for _, suite := range tls.CipherSuites() {
			config.CipherSuites = append(config.CipherSuites, suite.ID)
		}
		config.CipherSuites = append(config.CipherSuites, tls.TLS_RSA_WITH_AES_128_CBC_SHA)
	}
	return config
}

// StatusError is a reply other than 200. A JobManager that has no leader answers 503.
type StatusError struct {
	Path   string
	Status int
	// Message is the first line of Flink's own explanation, if it gave one. It is cut short at about 4 KiB.
	Message string
}

func (e *StatusError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("GET %s: %d %s. %s", e.Path, e.Status, http.StatusText(e.Status), e.Message))
}

// fetch passes the body of a reply of 200 to decode.
func (c *Client) fetch(ctx context.Context, path, query string, decode func(body []byte) error) error {
	reply, err := c.rest.R().SetContext(ctx).SetQueryString(query).Get(path)
	if err != nil {
		return err
	}
	defer reply.RawBody().Close()
	if reply.StatusCode() != http.StatusOK {
		return &StatusError{Path: path, Status: reply.StatusCode(), Message: explanationOf(reply.RawBody())}
	}
	if err := c.group.readReply(ctx, reply.RawResponse, decode); err != nil {
		return fmt.Errorf("GET %s: %w", path, err)
	}
	return nil
}

func (c *Client) get(ctx context.Context, path, query string, into any) error {
	return c.fetch(ctx, path, query, func(body []byte) error {
		if err := decoder.Unmarshal(body, into); err != nil {
			return fmt.Errorf("the reply is not Flink's: %w", err)
		}
		return nil
	})
}

// getList refuses a reply without the list, which would otherwise read as an empty cluster.
func getList[T any](ctx context.Context, c *Client, path, key string) ([]T, error) {
	var list []T
	err := c.fetch(ctx, path, "", func(body []byte) error {
		found, absent := sonic.GetWithOptions(body, ast.SearchOptions{ValidateJSON: true}, key)
		text, _ := found.Raw() // It is empty if the key is absent.
		if err := cmp.Or(absent, decoder.UnmarshalFromString(text, &list)); err != nil {
			return fmt.Errorf("the reply is not Flink's: it has no valid %q: %w", key, err)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return list, nil
}

// Config is the JobManager's configuration, by key.
func (c *Client) Config(ctx context.Context) (map[string]string, error) {
	var entries []struct{ Key, Value string }
	err := c.get(ctx, "/jobmanager/config", "", &entries)
	config := make(map[string]string, len(entries))
	for _, entry := range entries {
		config[entry.Key] = entry.Value
	}
	return config, err
}
