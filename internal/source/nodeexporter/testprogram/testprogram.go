// Package testprogram finds the programs that tests use and that only root can install.
package testprogram

import (
	"os"
	"os/exec"
	"testing"
)

// Find skips the test if the program is missing, except in CI, where it fails it.
func Find(t *testing.T, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil && os.Getenv("CI") != "" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip(err)
	}
	return path
}
