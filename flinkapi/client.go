// Package flinkapi is a client of the REST API of Apache Flink 1.20 and 2.x.
package flinkapi

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/bytedance/sonic"
	"github.com/go-resty/resty/v2"
)

const maxReplyBytes = 64 << 20

// With encoding/json, a fleet's replies take most of a poll's CPU.
var decoder = sonic.ConfigStd

// Options say how to reach a REST endpoint that is behind TLS or an authenticating proxy.
type Options struct {
	// TLS holds the trusted authorities and any client certificate. Nil means the system's.
	TLS *tls.Config
	// BearerToken is sent unless the URL holds a user and password for basic authentication.
	BearerToken string
}

// Client calls one JobManager. The context of each call is its only deadline.
type Client struct {
	rest *resty.Client
}

// New returns a client of the JobManager at baseURL, which may have a path.
func New(baseURL string, options Options) (*Client, error) {
	base, err := url.Parse(baseURL)
	if err != nil || (base.Scheme != "http" && base.Scheme != "https") || base.Host == "" {
		// The URL may hold a password, so it is not repeated.
		return nil, errors.New("the URL must look like http://host:8081")
	}
	rest := resty.New().
		SetTLSClientConfig(options.TLS.Clone()).
		SetRedirectPolicy(resty.NoRedirectPolicy()).
		SetDoNotParseResponse(true).
		SetDisableWarn(true)
	if base.User != nil {
		password, _ := base.User.Password()
		rest.SetBasicAuth(base.User.Username(), password)
		base.User = nil
	} else {
		rest.SetAuthToken(options.BearerToken)
	}
	return &Client{rest: rest.SetBaseURL(base.String())}, nil
}

// StatusError is a reply other than 200. A JobManager that has no leader answers 503.
type StatusError struct {
	Path   string
	Status int
	// Message is the first line of Flink's own explanation, if it gave one.
	Message string
}

func (e *StatusError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("GET %s: %d %s. %s", e.Path, e.Status, http.StatusText(e.Status), e.Message))
}

// fetch allocates a reply once, at its stated length.
func (c *Client) fetch(ctx context.Context, path, query string) (string, error) {
	reply, err := c.rest.R().SetContext(ctx).SetQueryString(query).Get(path)
	if err != nil {
		return "", err
	}
	defer reply.RawBody().Close()
	var body strings.Builder
	length := int(min(max(reply.RawResponse.ContentLength, 0), maxReplyBytes))
	body.Grow(length)
	if _, err := io.CopyBuffer(&body, http.MaxBytesReader(nil, reply.RawBody(), maxReplyBytes), make([]byte, 4096)); err != nil {
		return "", fmt.Errorf("GET %s: %w", path, err)
	}
	if reply.StatusCode() != http.StatusOK {
		failure := &StatusError{Path: path, Status: reply.StatusCode()}
		var explanation struct{ Errors []string }
		if decoder.UnmarshalFromString(body.String(), &explanation) == nil && len(explanation.Errors) > 0 {
			failure.Message, _, _ = strings.Cut(explanation.Errors[0], "\n")
		}
		return "", failure
	}
	return body.String(), nil
}

func (c *Client) get(ctx context.Context, path, query string, into any) error {
	body, err := c.fetch(ctx, path, query)
	if err != nil {
		return err
	}
	if err := decoder.UnmarshalFromString(body, into); err != nil {
		return fmt.Errorf("GET %s: the reply is not Flink's: %w", path, err)
	}
	return nil
}

// getList refuses a reply without the list, which would otherwise read as an empty cluster.
func getList[T any](ctx context.Context, c *Client, path, key string) ([]T, error) {
	body, err := c.fetch(ctx, path, "")
	if err != nil {
		return nil, err
	}
	found, absent := sonic.GetFromString(body, key)
	text, _ := found.Raw() // It is empty if the key is absent.
	var list []T
	if err := cmp.Or(absent, decoder.UnmarshalFromString(text, &list)); err != nil {
		return nil, fmt.Errorf("GET %s: the reply is not Flink's: it has no valid %q: %w", path, key, err)
	}
	return list, nil
}
