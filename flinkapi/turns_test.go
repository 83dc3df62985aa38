package flinkapi

import (
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/semaphore"
)

func TestFourLargeRepliesAreDecodedAtOnceAndAGroupHoldsUpOnlyItself(t *testing.T) {
	for name, test := range map[string]struct {
		bytes, statedLength, atOnce int
		isOneGroup                  bool
	}{
		"large ones of one group":      {largeReplyBytes + 1, largeReplyBytes + 1, 1, true},
		"small ones of one group":      {largeReplyBytes, largeReplyBytes, 16, true},
		"large ones":                   {largeReplyBytes + 1, largeReplyBytes + 1, 4, false},
		"large ones of unknown length": {largeReplyBytes + 1, -1, 4, false},
		"small ones":                   {largeReplyBytes, largeReplyBytes, 20, false},
	} {
		t.Run(name, func(t *testing.T) {
			outside := largeReplies
			defer func() { largeReplies = outside }()
			synctest.Test(t, func(t *testing.T) {
				largeReplies = semaphore.NewWeighted(maxLargeReplies)
				group := NewGroup()
				var decoding atomic.Int32
				finish := make(chan struct{})
				decode := func([]byte) error {
					decoding.Add(1)
					<-finish
					return nil
				}
				for range 20 {
					if !test.isOneGroup {
						group = NewGroup()
					}
					own := group
					body := io.NopCloser(strings.NewReader(strings.Repeat(" ", test.bytes)))
					reply := &http.Response{ContentLength: int64(test.statedLength), Body: body}
					go func() { assert.NoError(t, own.readReply(t.Context(), reply, decode)) }()
				}
				synctest.Wait()
				assert.EqualValues(t, test.atOnce, decoding.Load())
				close(finish)
				synctest.Wait()
				require.EqualValues(t, 20, decoding.Load())
			})
		})
	}
}
