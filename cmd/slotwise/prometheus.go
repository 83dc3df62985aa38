package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"slotwise/internal/source/prometheus"
)

type prometheusOptions struct {
	prometheus.Options
	headers, queries []string
}

func (o *prometheusOptions) define(flags *pflag.FlagSet) {
	flags.StringVar(&o.URL, "prometheus-url", "", "the `URL` of a Prometheus to read usage from; it may hold a user and a password")
	flags.StringVar(&o.TokenFile, "prometheus-token-file", "", "a `file` with a bearer token for Prometheus")
	flags.StringVar(&o.CAFile, "prometheus-ca-file", "", "a PEM `file` of the authorities to trust for Prometheus")
	flags.StringArrayVar(&o.headers, "prometheus-header", nil, "a header for Prometheus, such as a tenant's, as `NAME=VALUE`; repeatable")
	flags.StringArrayVar(&o.queries, "prometheus-query", nil, "a query in place of the built-in one, as `NAME=PROMQL`; repeatable")
	flags.DurationVar(&o.Window, "prometheus-window", 75*time.Second, "what $window stands for in your own queries; it must hold two scrapes")
	flags.StringVar(&o.Selector, "prometheus-selector", "", "label `matchers` for the series of your Kubernetes cluster, such as cluster=\"east\"")
}

// connect returns nil if there is no Prometheus.
func (o *prometheusOptions) connect() (_ *prometheus.Client, err error) {
	if o.URL == "" {
		if o.TokenFile != "" || o.CAFile != "" || o.Selector != "" || len(o.headers)+len(o.queries) > 0 {
			return nil, errors.New("--prometheus-url: is needed with the other flags for Prometheus")
		}
		return nil, nil
	}
	if o.Window < time.Second || o.Window > 5*time.Minute {
		return nil, errors.New("--prometheus-window: must be from 1s to 5m")
	}
	o.Headers, err = byName("--prometheus-header", o.headers)
	if err != nil {
		return nil, err
	}
	o.Queries, err = byName("--prometheus-query", o.queries)
	if err != nil {
		return nil, err
	}
	return prometheus.New(o.Options)
}

// byName repeats no value in an error, as it may be a secret.
func byName(flag string, pairs []string) (map[string]string, error) {
	values := map[string]string{}
	for i, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		if name == "" || value == "" || strings.ContainsAny(name, " :({") {
			return nil, fmt.Errorf("%s: value %d must look like NAME=VALUE", flag, i+1)
		}
		values[name] = value
	}
	return values, nil
}
