package fleet

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPodsThatComeAndGoTakeNoMoreRoom(t *testing.T) {
	pods := IndexPods(nil)
	for i := range 100 {
		pod := &Pod{PodName: PodName{Name: fmt.Sprint("tm-", i)}, Node: "a"}
		pods.Put(pod)
		pods.Put(pod)
		pods.Remove(pod)
	}
	require.Equal(t, []*Pod{nil}, pods.table.pods)
}
