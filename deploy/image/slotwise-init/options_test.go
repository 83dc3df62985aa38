package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// propertiesOf asks the real Java which of the test's properties it has under some options.
func propertiesOf(t *testing.T, options string) string {
	java := exec.Command("java", "-XshowSettings:properties", "-version")
	java.Env = append(os.Environ(), "JDK_JAVA_OPTIONS="+options)
	output, err := java.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	var own []string
	for line := range strings.Lines(string(output)) {
		if strings.HasPrefix(strings.TrimSpace(line), "own.") {
			own = append(own, line)
		}
	}
	return strings.Join(own, "")
}

func TestJavaReadsTheSameOptionsFromTheFile(t *testing.T) {
	nested, saved := filepath.Join(t.TempDir(), "nested"), filepath.Join(t.TempDir(), "saved")
	if err := os.WriteFile(nested, []byte("-Down.nested=1 # no newline follows"), 0o600); err != nil {
		t.Fatal(err)
	}
	for options, count := range map[string]int{
		"": 0,
		"-Down.a=1 \t-Down.b=2\n--add-opens java.base/java.util=ALL-UNNAMED": 2,
		`-Down.a="two words" '-Down.b=say "so"' -Down.c=a#b`:                 3,
		`-Down.a=C:\new -Down.b="C:\new" -Down.c=é`:                          3,
		"@" + nested + " -Down.after=1":                                      2,
	} {
		if err := saveOptions(options, saved); err != nil {
			t.Fatal(err)
		}
		wanted, got := propertiesOf(t, options), propertiesOf(t, "@"+saved)
		if got != wanted || strings.Count(got, "\n") != count {
			t.Errorf("for %q, Java has\n%s\nin place of\n%s", options, got, wanted)
		}
	}
}
