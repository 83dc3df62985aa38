// Package prometheus reads the usage of nodes and pods from Prometheus, or from a server with the same API.
package prometheus

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"time"

	"github.com/prometheus/client_golang/api"
	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
	"k8s.io/client-go/transport"

	"slotwise/internal/fleet"
)

// Options say how to reach the server. All but URL and Window may be empty.
type Options struct {
	// URL may hold a user and a password.
	URL               string
	TokenFile, CAFile string
	Headers           map[string]string
	// Queries replace those of the same names.
	Queries map[string]string
	// Selector has label matchers for every series that a query reads.
	Selector string
	// Window is the span of each rate in those queries.
	Window time.Duration
}

// Client is a connection to one server.
type Client struct {
	api     v1.API
	queries map[string]string
	window  time.Duration
	// Only the poll of the pods touches these.
	pods       fleet.Report
	podsReadAt time.Time
}

// New calls nothing yet. An error names the flag.
func New(options Options) (*Client, error) {
	address, err := url.Parse(options.URL)
	if err != nil || (address.Scheme != "http" && address.Scheme != "https") || address.Host == "" {
		// The URL may hold a password, so it is not repeated.
		return nil, errors.New("--prometheus-url: it must look like http://prometheus:9090")
	}
	queries, err := queriesOf(options)
	if err != nil {
		return nil, fmt.Errorf("--prometheus-query: %w", err)
	}
	config := &transport.Config{BearerTokenFile: options.TokenFile, TLS: transport.TLSConfig{CAFile: options.CAFile}}
	config.Username = address.User.Username()
	config.Password, _ = address.User.Password()
	address.User = nil
	authenticated, err := transport.New(config)
	if err != nil {
		return nil, fmt.Errorf("--prometheus-token-file or --prometheus-ca-file: %w", err)
	}
	client, err := api.NewClient(api.Config{Address: address.String(), Client: &http.Client{
		Transport: withHeaders{authenticated, options.Headers},
		// A redirect would take the credentials to another server.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}})
	return &Client{api: v1.NewAPI(client), queries: queries, window: options.Window}, err
}

type withHeaders struct {
	next    http.RoundTripper
	headers map[string]string
}

func (w withHeaders) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	for name, value := range w.headers {
		request.Header.Set(name, value)
	}
	return w.next.RoundTrip(request)
}

// vectors has the answers to some queries, by their names. It refuses the series of several clusters, which the queries would merge.
func (c *Client) vectors(ctx context.Context, at time.Time, names ...string) (map[string]model.Vector, error) {
	answers := map[string]model.Vector{}
	for _, name := range append(names, clusters) {
		if c.queries[name] == "" {
			continue
		}
		value, _, _, err := c.api.Query(ctx, c.queries[name], at)
		if err != nil {
			return nil, fmt.Errorf("the query %s: %w", name, err)
		}
		vector, isVector := value.(model.Vector)
		if !isVector {
			return nil, fmt.Errorf("the query %s gives a %s, and must give an instant vector", name, value.Type())
		}
		answers[name] = vector
	}
	if found := answers[clusters]; len(found) > 1 {
		return nil, fmt.Errorf("the server has the series of %d clusters: choose yours with --prometheus-selector, such as %s",
			len(found), found[len(found)-1].Metric)
	}
	return answers, nil
}

// isAmount is false for NaN too.
func isAmount(value model.SampleValue) bool { return value >= 0 && value < math.MaxInt64 }
