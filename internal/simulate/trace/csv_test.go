package trace_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"slotwise/internal/simulate/trace"
)

const clean = "seconds,node,cpu_percent,memory_percent\n100,a,12.5,50\n160,a,100,25\n100,b,0,0\n"

func read(t *testing.T, content string) (trace.Trace, error) {
	path := filepath.Join(t.TempDir(), "trace.csv")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return trace.Read(path)
}

func TestASampleHoldsUntilTheNextAndTheTraceRepeats(t *testing.T) {
	load, err := read(t, clean)
	require.NoError(t, err)
	for seconds, cpu := range map[float64]float64{-5: 0.125, 0: 0.125, 59: 0.125, 60: 1, 119: 1, 120: 0.125} {
		sample, _ := load.At("a", seconds)
		require.InDelta(t, cpu, sample.CPU, 0, "at %v", seconds)
	}
	require.InDelta(t, 50, load.UntilChange(130), 0)
}

func TestFilesAsPeopleSaveThemReadTheSame(t *testing.T) {
	want, err := read(t, clean)
	require.NoError(t, err)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, ",", "\t"))
	require.NoError(t, err)
	for name, content := range map[string]string{
		"Windows":         "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"old Mac":         strings.ReplaceAll(clean, "\n", "\r"),
		"Unicode text":    utf16,
		"decimal commas":  "sep=;\n" + strings.NewReplacer(",", ";", ".", ",").Replace(clean),
		"title and blank": "Load, in March\n\n" + strings.ReplaceAll(clean, "\n", ",\n") + ",,,\n",
		"typed by hand":   "Node, CPU percent, Seconds, Memory_Percent, note\nb, 0%, 100, 0\n\"a\", 100 %, 160, 25, busy\na, 12.5, 1e2, 50",
	} {
		got, err := read(t, content)
		require.NoError(t, err, name)
		require.Equal(t, want, got, name)
	}
}

func TestABadRowIsNamedByItsLine(t *testing.T) {
	for row, cause := range map[string]string{
		"200,a,101":        "cpu_percent",
		"200,a,-1":         "cpu_percent",
		"200,a,NaN":        "cpu_percent",
		"200,a":            "cpu_percent",
		"200,a,1,lots":     "memory_percent",
		"200,,1":           "node",
		"soon,a,1":         "seconds",
		`"1,200",a,1`:      "seconds",
		"200,a,12,5,50":    "5 values for 4 columns",
		"160,a,1":          "already on line 3",
		"200,\"a,1\n1,b,1": "quote",
	} {
		_, err := read(t, clean+"\n"+row+"\n")
		require.ErrorContains(t, err, "line 6", row)
		require.ErrorContains(t, err, cause, row)
	}
	for _, content := range []string{"", "seconds,node,cpu_percent\n", "0,a,1\n", "seconds,node,cpu\n0,a,1\n"} {
		_, err := read(t, content)
		require.ErrorContains(t, err, "cpu_percent")
	}
}

func TestAPointThatCouldGroupThousandsIsNotGuessed(t *testing.T) {
	_, err := read(t, "seconds;node;cpu_percent\n0;a;1\n1.200;a;1\n")
	require.ErrorContains(t, err, `line 3: seconds: "1.200" could be thousands`)
	load, err := read(t, "seconds,node,cpu_percent\n0,a,1\n1.200,a,1\n")
	require.NoError(t, err)
	require.InDelta(t, 1.2, load.Nodes["a"][1].Seconds, 0)
}
