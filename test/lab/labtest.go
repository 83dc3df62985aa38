package lab

import (
	"os"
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
		if t.Failed() {
			t.Log(l.LogEnds())
		}
		l.Close()
	})
	return l
}

// NeedsRoot skips the test for any other user, except in CI.
func NeedsRoot(t *testing.T, why string) {
	t.Helper()
	if os.Geteuid() != 0 && os.Getenv("CI") == "" {
		t.Skip("it needs root, " + why)
	}
}
