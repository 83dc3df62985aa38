package system

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"slotwise/internal/protocol"
	"slotwise/test/lab"
)

// papersNodes have the weights 3:1:2.
func papersNodes() []lab.NodeSpec {
	return []lab.NodeSpec{
		{Name: "s1", Cores: 1.5, Memory: 3<<30 + lab.SystemMemory},
		{Name: "s2", Cores: 0.5, Memory: 1<<30 + lab.SystemMemory},
		{Name: "s3", Cores: 1, Memory: 2<<30 + lab.SystemMemory},
	}
}

// unguarded keeps the paper's order. Its slots load those nodes equally, so under the guard the noise
// of the readings would decide.
func unguarded(t *testing.T, service *lab.Service) {
	require.NoError(t, service.Set(t.Context(), map[string]any{"guard": false}))
}

func TestThePapersOrderSurvivesAKill(t *testing.T) {
	t.Parallel()
	l := lab.ForTest(t, papersNodes()...)
	service, err := l.StartService(t.Context(), l.ExporterFlags())
	require.NoError(t, err)
	unguarded(t, service)

	ask := func(number int) protocol.Answer {
		answer, err := service.Order(t.Context(), l.OneSlot(fmt.Sprint("request-", number)))
		require.NoError(t, err)
		return answer
	}
	answers := []protocol.Answer{ask(1), ask(2), ask(3)}

	service.Kill()
	require.NoError(t, service.Start(t.Context()))
	require.Equal(t, answers[2], ask(3), "a repeated request")
	require.NoError(t, service.Call(t.Context(), http.MethodGet, "/api/v1/clusters/lab/preview?slots=2", nil, nil))

	var order []string
	for _, answer := range append(answers, ask(4), ask(5), ask(6)) {
		order = append(order, answer.Jobs[0].Order...)
	}
	require.Equal(t, []string{"tm-s1", "tm-s3", "tm-s1", "tm-s2", "tm-s1", "tm-s3"}, order)
}
