package system

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"slotwise/internal/decision"
	"slotwise/test/lab"
)

func TestThePapersOrderSurvivesAKill(t *testing.T) {
	l := lab.ForTest(t,
		lab.NodeSpec{Name: "s1", Cores: 1.5, Memory: 3<<30 + lab.SystemMemory},
		lab.NodeSpec{Name: "s2", Cores: 0.5, Memory: 1<<30 + lab.SystemMemory},
		lab.NodeSpec{Name: "s3", Cores: 1, Memory: 2<<30 + lab.SystemMemory})
	service, err := l.StartService(t.Context(), l.ExporterFlags())
	require.NoError(t, err)

	ask := func(number int) decision.Answer {
		request := decision.Request{RequestID: fmt.Sprint("request-", number), Jobs: []decision.Job{{ID: fmt.Sprint("job-", number), Slots: 1}}}
		for _, node := range l.Nodes {
			request.TaskManagers = append(request.TaskManagers, decision.TaskManager{ID: node.Name, Host: node.Address, Slots: 8, FreeSlots: 8})
		}
		var answer decision.Answer
		require.NoError(t, service.Call(t.Context(), http.MethodPost, "/api/v1/clusters/prod/orderings", request, &answer))
		return answer
	}
	answers := []decision.Answer{ask(1), ask(2), ask(3)}

	service.Kill()
	require.NoError(t, service.Start(t.Context()))
	require.Equal(t, answers[2], ask(3), "a repeated request")
	require.NoError(t, service.Call(t.Context(), http.MethodGet, "/api/v1/clusters/prod/preview?slots=2", nil, nil))

	var order []string
	for _, answer := range append(answers, ask(4), ask(5), ask(6)) {
		order = append(order, answer.Jobs[0].Order...)
	}
	require.Equal(t, []string{"s1", "s3", "s1", "s2", "s1", "s3"}, order)
}
