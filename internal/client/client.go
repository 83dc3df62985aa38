// Package client calls a running service, for the command line.
package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/go-resty/resty/v2"

	"slotwise/internal/snapshotfile"
	"slotwise/internal/store"
)

// Client returns a refusal of the service as an error with the problem's detail.
type Client struct{ rest *resty.Client }

// New takes the service's address.
func New(rawURL string) (*Client, error) {
	if parsed, err := url.Parse(rawURL); err != nil || (parsed.Scheme != "http" && parsed.Scheme != "https") || parsed.Host == "" {
		return nil, errors.New("the URL must look like http://127.0.0.1:8470")
	}
	return &Client{resty.New().SetBaseURL(rawURL).SetTimeout(time.Minute).SetDisableWarn(true)}, nil
}

// PutBenchmark stores a node's benchmark time.
func (c *Client) PutBenchmark(ctx context.Context, node string, seconds float64) error {
	return c.call(ctx, http.MethodPut, "/nodes/"+url.PathEscape(node)+"/benchmark", map[string]float64{"seconds": seconds}, nil)
}

// Snapshot returns a cluster's nodes and TaskManagers.
func (c *Client) Snapshot(ctx context.Context, cluster string) (file snapshotfile.File, err error) {
	err = c.call(ctx, http.MethodGet, "/snapshot?cluster="+url.QueryEscape(cluster), nil, &file)
	return file, err
}

// ScoreHistory lists a node's scores back to a moment, newest first.
func (c *Client) ScoreHistory(ctx context.Context, node string, since time.Time) (scores []store.NodeScore, err error) {
	for query := (url.Values{"limit": {"10000"}}); ; {
		var page struct{ Scores []store.NodeScore }
		if err := c.call(ctx, http.MethodGet, "/nodes/"+url.PathEscape(node)+"/history?"+query.Encode(), nil, &page); err != nil || len(page.Scores) == 0 {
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
func (c *Client) JobRuns(ctx context.Context, cluster string, since time.Time) (runs []store.JobRun, err error) {
	for cursor := int64(0); ; {
		var page struct {
			Runs       []store.JobRun
			NextCursor int64
		}
		err := c.call(ctx, http.MethodGet, "/clusters/"+url.PathEscape(cluster)+"/runs?limit=1000&cursor="+strconv.FormatInt(cursor, 10), nil, &page)
		if runs, cursor = append(runs, page.Runs...), page.NextCursor; err != nil || cursor == 0 || runs[len(runs)-1].ReadAt.Before(since) {
			return runs, err
		}
	}
}

func (c *Client) call(ctx context.Context, method, path string, body, result any) error {
	var problem struct{ Detail string }
	reply, err := c.rest.R().SetContext(ctx).SetBody(body).SetResult(result).SetError(&problem).Execute(method, "/api/v1"+path)
	if err == nil && !reply.IsSuccess() {
		return fmt.Errorf("the service answered %s: %s", reply.Status(), problem.Detail)
	}
	return err
}
