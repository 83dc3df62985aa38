package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"slotwise/test/lab"
	"slotwise/test/synthetic"
)

// pageTimes are those of one page.
type pageTimes struct {
	Path          string  `json:"path"`
	MedianMillis  float64 `json:"medianMillis"`
	SlowestMillis float64 `json:"slowestMillis"`
	Kilobytes     int     `json:"kilobytes"`
}

func measurePages(ctx context.Context, dir string) error {
	const decisions, loads = 12_000, 20
	l, err := lab.New()
	if err != nil {
		return err
	}
	defer l.Close()
	size := fleetDividedBy(1)
	size.Clusters = 1000
	fleet, err := l.StartSynthetic(size)
	if err != nil {
		return err
	}
	service, err := l.StartService(ctx, fleet.Flags(), defaultTimes)
	if err != nil {
		return err
	}
	service.PlayHooks(fleet, 5*time.Second)
	err = lab.Step("Storing decisions, and letting the polls settle", func() error {
		pace(ctx, decisions/200*time.Second, func(ctx context.Context, n int) sample { return orderAndReport(ctx, service, fleet, n) })
		return errors.Join(service.Set(ctx, map[string]any{"moveHoldSeconds": 1}), lab.Sleep(ctx, 2*pollInterval))
	})
	if err != nil {
		return err
	}
	paths := []string{
		"/", "/?q=orders&sort=-lag", fmt.Sprintf("/job?cluster=%s&id=%032x", synthetic.ClusterName(0), 1), "/overview", "/report", "/clusters", "/cluster?name=" + synthetic.ClusterName(0), "/nodes", "/node?name=node-0000",
		"/decisions", "/moves", "/tuning", "/settings",
	}
	millis, kilobytes := map[string][]float64{}, map[string]int{}
	for range loads {
		for _, path := range paths {
			began := time.Now()
			page, err := service.Text(ctx, path)
			millis[path], kilobytes[path] = append(millis[path], float64(time.Since(began).Microseconds())/1000), len(page)/1000
			if err := errors.Join(err, lab.Sleep(ctx, 100*time.Millisecond)); err != nil {
				return fmt.Errorf("%s: %w", path, err)
			}
		}
	}
	var all []pageTimes
	for _, path := range paths {
		slices.Sort(millis[path])
		all = append(all, pageTimes{path, millis[path][loads/2], millis[path][loads-1], kilobytes[path]})
	}
	return printAndSave(dir, "pages.json", map[string]any{"size": size, "pages": all})
}
