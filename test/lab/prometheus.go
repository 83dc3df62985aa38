package lab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/crypto/bcrypt"
)

// Prometheus is a real one, which wants a password.
type Prometheus struct {
	// URL holds the user and the password.
	URL string
}

// StartPrometheus scrapes each URL every three seconds, and keeps the labels that a page has. The past, in the OpenMetrics
// format, may be empty.
func (l *Lab) StartPrometheus(ctx context.Context, past string, urls ...string) (Prometheus, error) {
	const user, password = "slotwise", "the-labs-password"
	path := func(name string) string { return filepath.Join(l.Dir, "prometheus-"+name) }
	targets := []string{}
	for _, url := range urls {
		targets = append(targets, strings.TrimPrefix(url, "http://"))
	}
	config, configErr := json.Marshal(object{"scrape_configs": []object{{
		"job_name": "node-exporter", "scrape_interval": "3s", "honor_labels": true, "static_configs": []object{{"targets": targets}},
	}}})
	hash, hashErr := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	err := errors.Join(configErr, hashErr,
		os.WriteFile(path("config"), config, 0o600),
		os.WriteFile(path("web"), fmt.Appendf(nil, "basic_auth_users: {%s: %q}", user, hash), 0o600),
		os.WriteFile(path("past"), []byte(past+"# EOF\n"), 0o600))
	if err != nil {
		return Prometheus{}, err
	}
	if past != "" {
		if output, err := l.Output(ctx, nil, "promtool", "tsdb", "create-blocks-from", "openmetrics", path("past"), path("data")); err != nil {
			return Prometheus{}, fmt.Errorf("promtool: %w: %s", err, output)
		}
	}
	address := FreeAddress()
	process, err := l.Start("prometheus", "prometheus", "--config.file", path("config"), "--web.config.file", path("web"),
		"--storage.tsdb.path", path("data"), "--web.listen-address", address)
	if err != nil {
		return Prometheus{}, err
	}
	rest := newRESTClient("http://"+address).SetBasicAuth(user, password).SetDisableWarn(true)
	err = process.Await(ctx, func() error { return check(rest.R().SetContext(ctx).Get("/-/ready")) })
	return Prometheus{URL: "http://" + user + ":" + password + "@" + address}, err
}

// Flags make the service read this Prometheus.
func (p Prometheus) Flags() []string {
	return []string{"--prometheus-url", p.URL}
}
