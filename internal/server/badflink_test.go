package server_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"slotwise/internal/fleet"
	"slotwise/internal/server/servertest"
)

func TestABadReplyFromFlinkCostsOnlyItsCluster(t *testing.T) {
	r := servertest.PaperRig(t)
	r.PollFlink("good", nil, 0, 0, 0)
	tm := func(id string, slots, free int) string {
		return fmt.Sprintf(`{"id":"%s","path":"pekko.tcp://flink@s1:6122/user","slotsNumber":%d,"freeSlots":%d}`, id, slots, free)
	}
	huge := strings.Repeat("x", 5<<20)
	for cause, replies := range map[string]servertest.FlinkReplies{
		`the TaskManager "a" twice`:                    {TaskManagers: tm("a", 4, 4) + "," + tm("a", 4, 4)},
		"a TaskManager with no id":                     {TaskManagers: `{"slotsNumber":4}`},
		"an id of over 512 bytes":                      {TaskManagers: tm(huge, 4, 4)},
		"a NUL character in its id":                    {TaskManagers: tm(`\u0000`, 4, 4)},
		`"a" with -4 slots`:                            {TaskManagers: tm("a", -4, 0)},
		`"a" with 2147483647 slots`:                    {TaskManagers: tm("a", 1<<31-1, 0)},
		`"a" with -1 free slots`:                       {TaskManagers: tm("a", 4, -1)},
		"a path that is not an address":                {TaskManagers: `{"id":"a","path":"` + huge + `"}`},
		"10001 TaskManagers, which is over the limit":  {TaskManagers: strings.Repeat("{},", 10_000) + "{}"},
		"not Flink's":                                  {TaskManagers: `{"id":"a","slotsNumber":"` + huge + `"}`},
		`the job "j" twice`:                            {Jobs: `{"jid":"j"},{"jid":"j"}`},
		"a job with no id":                             {Jobs: "null"},
		`"j" with -1 subtasks`:                         {Jobs: `{"jid":"j","tasks":{"total":-1}}`},
		`"j" with a state of 5242880 bytes`:            {Jobs: `{"jid":"j","state":"` + huge + `"}`},
		"500 Internal Server Error. Out of memory xxx": {Failure: `{"errors":["Out of memory ` + huge + `"]}`},
	} {
		t.Run(cause, func(t *testing.T) {
			r.PollOverHTTP("bad", replies)
			r.RequireSmallViews(t)
			sources := servertest.Get[struct{ Sources []fleet.SourceStatus }](r, "/api/v1/sources").Sources
			require.Contains(t, sources[len(sources)-1].Error, cause)
			require.False(t, r.Cluster("bad").Polled)
			require.Len(t, r.Cluster("good").TaskManagers, 3)
		})
	}
}

func TestAPolledJobNameOf15MBIsCutShort(t *testing.T) {
	r := servertest.PaperRig(t)
	r.PollOverHTTP("bad", servertest.FlinkReplies{Jobs: `{"jid":"j","state":"RUNNING","name":"` + strings.Repeat("€", 5<<20) + `"}`})
	r.RequireSmallViews(t)
	name := r.Cluster("bad").Jobs[0].Name
	require.LessOrEqual(t, len(name), 4096)
	require.Regexp(t, "^€+…[0-9a-f]+$", name)
}
