package lab

import (
	"os"
	"path/filepath"
	"testing"
)

// ForTest returns a lab that closes with the test, and shows its logs if the test fails.
func ForTest(t *testing.T, nodes ...NodeSpec) *Lab {
	t.Helper()
	l, err := New(nodes...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		logs, _ := filepath.Glob(filepath.Join(l.Dir, "*.log"))
		for _, path := range logs {
			if log, _ := os.ReadFile(path); t.Failed() && len(log) > 0 {
				t.Logf("the end of %s:\n%s", filepath.Base(path), log[max(0, len(log)-2000):])
			}
		}
		l.Close()
	})
	return l
}
