package privatepg

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// findBinaries returns the directory of an installed Postgres. Data opens only under the major
// version that wrote it; an empty major takes any.
func findBinaries(ctx context.Context, major string) (string, error) {
	var dirs []string
	if server, err := exec.LookPath("postgres"); err == nil {
		if target, err := filepath.EvalSymlinks(server); err == nil {
			dirs = append(dirs, filepath.Dir(target))
		}
	}
	if dir, err := exec.CommandContext(ctx, "pg_config", "--bindir").Output(); err == nil {
		dirs = append(dirs, strings.TrimSpace(string(dir)))
	}
	debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin") // The pattern is valid.
	slices.Reverse(debian)

	version := regexp.MustCompile(`\(PostgreSQL\) (\d+)`)
	for _, dir := range append(dirs, debian...) {
		output, _ := exec.CommandContext(ctx, filepath.Join(dir, "postgres"), "--version").Output()
		if match := version.FindSubmatch(output); match != nil && (major == "" || major == string(match[1])) {
			return dir, nil
		}
	}
	if major != "" {
		return "", fmt.Errorf("the data was written by PostgreSQL %s, which is not installed: "+
			"install it, or upgrade the data with pg_upgrade", major)
	}
	return "", errors.New("PostgreSQL is not installed: " +
		"install its server package, or pass --database-url")
}
