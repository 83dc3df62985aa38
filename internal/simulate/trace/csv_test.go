package trace_test

import (
	"fmt"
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
	load, _, err := readWithWarnings(t, content)
	return load, err
}

func readWithWarnings(t *testing.T, content string) (trace.Trace, []string, error) {
	path := filepath.Join(t.TempDir(), "trace.csv")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return trace.Read(path, 1.5)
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
		"gaps":            clean + "220,a,\n280,a,NaN,1\n160,b,n/a\n220,b,#N/A\n",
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
		"200,a,106":        "cpu_percent",
		"200,a,-1":         "cpu_percent",
		"200,a,2 cores":    "cpu_percent",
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

func TestAGrafanaExportReadsAsTheCleanFile(t *testing.T) {
	want, err := read(t, "seconds,node,cpu_percent\n0,Node-A,12.5\n60,Node-A,100\n0,b,0\n")
	require.NoError(t, err)
	const rows = "\n2025-03-31 23:59:30,12.5,0\n2025-04-01 00:00:30,100,\n"
	for name, content := range map[string]string{
		"dates":              `"Time","Node-A","b"` + rows,
		"milliseconds":       "Time,Node-A,b\n1743465570000,12.5,0\n1743465630000,100,null\n",
		"Unix seconds":       "b,Timestamp,Node-A\n0,1743465570,12.5\nNaN,1743465630,100\n",
		"zones":              "Time;Node-A;b\n2025-03-31T23:59:30.000Z;12,5;0\n2025-04-01T02:00:30+02:00;100;undefined\n",
		"formatted values":   "Time,Node-A,b\n2025/03/31 10:00,12.5%,0%\n2025/03/31 10:01,100%,\n",
		"slight overshoots":  "Time,Node-A,b\n0,12.5,-0.2\n60,100.3%,\n",
		"named months":       "Time,Node-A,b\n4 Mar 2025 10:00,12.5,0\n\"March 4, 2025 10:01 AM\",100,n/a\n",
		"for Excel":          "\ufeffsep=,\r\nTime,Node-A,b" + strings.ReplaceAll(rows, "\n", "\r\n"),
		"instances":          "Time,Node-A:9100,b:9100" + rows,
		"labels":             `Time,"{instance=""10.0.0.1:9100"", node=""Node-A""}","{instance=""b:9100"", job=""node""}"` + rows,
		"an empty series":    "Time,Node-A,b,gone" + rows,
		"a row for a node":   "Time,node,cpu_percent\n1743465570000,Node-A,12.5\n1743465630000,Node-A,100.3\n1743465570000,b,0\n",
		"seconds and a time": "Time, March\ntime,seconds,node,cpu_percent\nnoon,0,Node-A,12.5\nlater,60,Node-A,100\nnoon,0,b,0\n",
	} {
		got, warnings, err := readWithWarnings(t, content)
		require.NoError(t, err, name)
		require.Empty(t, warnings, name)
		// They are compared as text, because an unknown memory is NaN, which equals nothing.
		require.Equal(t, fmt.Sprint(want.Nodes), fmt.Sprint(got.Nodes), name)
	}
}

func TestABadExportIsRefusedWithItsCause(t *testing.T) {
	for content, cause := range map[string]string{
		"Time,a\n03/04/2025 10:00,5\n":                            `line 2: time: "03/04/2025 10:00" could have the day or the month first`,
		"Time,a\n2025-03-04 10:00:00 IST,5\n":                     "write its offset",
		"Time,a\n45747.5,5\n45747.5007,5\n":                       "a spreadsheet's day numbers",
		"seconds,node,cpu_percent\n45747.5,a,5\n45747.5007,a,5\n": "a spreadsheet's day numbers",
		"Time,Busy System,Busy User,Idle\n0,5,5,90\n":             `"Busy User" is one of the CPU's modes`,
		"Time,a\n1743465570000000000,5\n":                         "seconds or milliseconds",
		"Time,a\n,5\n":                                            "line 2: time",
		"Time,a\n0,250\n":                                         `"250" is not a number from 0 to 100`,
		"Time,a\n0,null\n":                                        "no rows",
		"Time,a:9100,a:9200\n0,5,5\n":                             `two columns for the node "a"`,
		"Time,,a\n0,5,5\n":                                        "column 2 of the header names no node",
		"Time,a\n2025-10-26 02:30,5\n2025-10-26 02:30,6\n":        "at 2025-10-26 02:30 is already on line 2",
		"seconds,host,cpu\n0,a,5\n":                               "no column is named node or cpu_percent",
		"seconds,host,cpu_percent\n0,a,5\n":                       `no column "node"`,
		"seconds,node,cpu_percent\n1743465570000,a,5\n":           "name the column time",
	} {
		_, err := read(t, content)
		require.ErrorContains(t, err, cause, content)
	}
}

func TestWhatAFileMayNotMeanIsWarnedOf(t *testing.T) {
	for content, warning := range map[string]string{
		"seconds,node,cpu_percent\n0,a,0.35\n60,a,1.003\n":        "no CPU value is much over 1%; if these are fractions",
		"Time,a,b\n0,0.35,1.4\n":                                  "convert them if they are cores",
		"time,node,cpu_percent\n0,ab,9\n1,ab,9\n2,ba,9\n3,ab,9\n": `"ba" is in only one row`,
		"Time,a,b\n0,0.35,0.9\n":                                  "no CPU value",
		"seconds,node,cpu_percent,memory_percent\n0,a,35,0.6\n":   "no memory value",
		"seconds,node,cpu_percent,mem_percent\n0,a,35,60\n":       `"mem_percent" is ignored; if it is memory usage, name it memory_percent`,
		"seconds,node,cpu_percent,RAM\n0,a,35,60\n":               `"ram" is ignored`,
	} {
		_, warnings, err := readWithWarnings(t, content)
		require.NoError(t, err, content)
		require.Len(t, warnings, 1, content)
		require.Contains(t, warnings[0], warning)
	}
}

func TestAFileThatIsClearGetsNoWarning(t *testing.T) {
	for _, content := range []string{
		"seconds,node,cpu_percent\n0,a,0.5%\n",
		"seconds,node,cpu_percent\n0,a,0\n",
		"seconds,node,cpu_percent,note\n0,a,0.5,idle\n0,b,2,idle\n",
		"seconds,node,cpu_percent,memory_percent,memory_bytes\n0,a,35,60,1000\n",
	} {
		_, warnings, err := readWithWarnings(t, content)
		require.NoError(t, err, content)
		require.Empty(t, warnings, content)
	}
}
