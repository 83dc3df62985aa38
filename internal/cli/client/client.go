// Package client calls a running service, for the command line.
package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/go-resty/resty/v2"
	"k8s.io/client-go/transport"

	"slotwise/internal/record"
	"slotwise/internal/status/snapshotfile"
)

// Client returns a [*Refusal] for an answer whose status is not 2xx.
type Client struct{ rest *resty.Client }

// Options say how to reach the service. All but the URL may be empty.
type Options struct{ URL, Token, CAFile string }

// New calls nothing yet. An error names the flag.
func New(options Options) (*Client, error) {
	if parsed, err := url.Parse(options.URL); err != nil || (parsed.Scheme != "http" && parsed.Scheme != "https") || parsed.Host == "" {
		return nil, errors.New("--server: the URL must look like http://127.0.0.1:8470")
	}
	tls, err := transport.TLSConfigFor(&transport.Config{TLS: transport.TLSConfig{CAFile: options.CAFile}})
	if err != nil {
		return nil, fmt.Errorf("--ca-file: %w", err)
	}
	rest := resty.New().SetBaseURL(options.URL).SetAuthToken(options.Token).SetTLSClientConfig(tls)
	return &Client{rest.SetTimeout(time.Minute).SetDisableWarn(true)}, nil
}

// Refusal is an answer whose status is not 2xx.
type Refusal struct {
	Status int
	Detail string
}

func (r *Refusal) Error() string {
	return fmt.Sprintf("the service answered %d %s: %s", r.Status, http.StatusText(r.Status), r.Detail)
}

// PutBenchmark stores a node's benchmark time.
func (c *Client) PutBenchmark(ctx context.Context, node string, seconds float64) error {
	return c.Call(ctx, http.MethodPut, "/nodes/"+url.PathEscape(node)+"/benchmark", map[string]float64{"seconds": seconds}, nil)
}

// Snapshot returns a cluster's nodes and TaskManagers.
func (c *Client) Snapshot(ctx context.Context, cluster string) (file snapshotfile.File, err error) {
	err = c.Call(ctx, http.MethodGet, "/snapshot?cluster="+url.QueryEscape(cluster), nil, &file)
	return file, err
}

// ScoreHistory lists a node's scores back to a moment, newest first.
func (c *Client) ScoreHistory(ctx context.Context, node string, since time.Time) (scores []record.NodeScore, err error) {
	path := "/nodes/" + url.PathEscape(node) + "/history?"
	query := url.Values{"limit": {"10000"}}
	for {
		var page struct{ Scores []record.NodeScore }
		if err := c.Call(ctx, http.MethodGet, path+query.Encode(), nil, &page); err != nil || len(page.Scores) == 0 {
			return scores, err
		}
		for _, score := range page.Scores {
			if score.RecordedAt.Before(since) {
				return scores, nil
			}
			scores = append(scores, score)
		}
		query.Set("before", scores[len(scores)-1].RecordedAt.Format(time.RFC3339Nano))
	}
}

// JobRuns lists a cluster's runs, newest first. It stops at the page that reaches back to a moment.
func (c *Client) JobRuns(ctx context.Context, cluster string, since time.Time) (runs []record.JobRun, err error) {
	path := "/clusters/" + url.PathEscape(cluster) + "/runs?limit=1000&cursor="
	var cursor int64
	for {
		var page struct {
			Runs       []record.JobRun
			NextCursor int64
		}
		err := c.Call(ctx, http.MethodGet, path+strconv.FormatInt(cursor, 10), nil, &page)
		runs = append(runs, page.Runs...)
		cursor = page.NextCursor
		if err != nil || cursor == 0 || runs[len(runs)-1].ReadAt.Before(since) {
			return runs, err
		}
	}
}

// Call sends JSON to a path under /api/v1, and decodes the answer. Either may be nil.
func (c *Client) Call(ctx context.Context, method, path string, body, result any) error {
	reply, err := c.rest.R().SetContext(ctx).SetBody(body).Execute(method, "/api/v1"+path)
	switch {
	case err != nil:
		return err
	case !reply.IsSuccess():
		var problem struct{ Detail string }
		_ = json.Unmarshal(reply.Body(), &problem) // A proxy's answer has only its status to tell.
		return &Refusal{Status: reply.StatusCode(), Detail: problem.Detail}
	case result != nil && json.Unmarshal(reply.Body(), result) != nil:
		return errors.New("the answer is not Slotwise's")
	}
	return nil
}
