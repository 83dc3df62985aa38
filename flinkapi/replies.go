package flinkapi

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"

	"golang.org/x/sync/semaphore"

	"slotwise/flinkapi/jsonsize"
)

const (
	// The largest reply that Flink has reason to send is about 21 MB, for a vertex of 32,768 subtasks.
	maxReplyBytes = 32 << 20
	maxListItems  = 100_000
	// A larger reply waits for its turn. A smaller one never waits, so no large cluster holds up a small one.
	largeReplyBytes = 1 << 20
	maxLargeReplies = 4
	maxGroupBytes   = 16 << 20
	maxHeaderBytes  = 64 << 10
	// maxErrorBytes is how much is read of a reply other than 200.
	maxErrorBytes = 4 << 10
)

var (
	errTooLarge     = fmt.Errorf("the reply is over the limit of %d MiB", maxReplyBytes>>20)
	errTooManyItems = fmt.Errorf("the reply's lists are over the limit of %d items", maxListItems)
)

// largeReplies counts those that any client is reading or decoding.
var largeReplies = semaphore.NewWeighted(maxLargeReplies)

// buffers are for small replies, which are most of what polling allocates.
var buffers = sync.Pool{New: func() any { return &bytes.Buffer{} }}

// Group bounds what the JobManagers of one team can take together: 16 MiB for their small replies, and one of the
// turns for large ones. So a team's slow or huge replies hold up only its own.
type Group struct {
	smallBytes, largeReply *semaphore.Weighted
}

// NewGroup is for [Options].
func NewGroup() *Group {
	return &Group{smallBytes: semaphore.NewWeighted(maxGroupBytes), largeReply: semaphore.NewWeighted(1)}
}

// readReply passes the body to decode, within the limits. Only an error of decode's may refer to the body afterwards.
func (g *Group) readReply(ctx context.Context, reply *http.Response, decode func(body []byte) error) error {
	if reply.ContentLength > maxReplyBytes {
		return errTooLarge
	}
	body := buffers.Get().(*bytes.Buffer)
	body.Reset()
	// A reply that states no length shows that it is large only as it is read.
	if reply.ContentLength <= largeReplyBytes {
		room := reply.ContentLength
		if room < 0 {
			room = largeReplyBytes
		}
		if err := g.smallBytes.Acquire(ctx, room); err != nil {
			return fmt.Errorf("waiting for other replies of its namespace to be read: %w", err)
		}
		defer g.smallBytes.Release(room)
		if err := readUpTo(body, reply, largeReplyBytes+1); err != nil {
			return err
		}
	}
	if reply.ContentLength > largeReplyBytes || body.Len() > largeReplyBytes {
		for _, turns := range []*semaphore.Weighted{g.largeReply, largeReplies} {
			if err := turns.Acquire(ctx, 1); err != nil {
				return fmt.Errorf("waiting for other large replies to be read: %w", err)
			}
			defer turns.Release(1)
		}
		if err := readUpTo(body, reply, maxReplyBytes+1); err != nil {
			return err
		}
	}
	if body.Len() > maxReplyBytes {
		return errTooLarge
	}
	if body.Len() > maxListItems && jsonsize.Of(body.Bytes()).Items() > maxListItems {
		return errTooManyItems
	}
	err := decode(body.Bytes())
	if err == nil && body.Len() <= largeReplyBytes {
		buffers.Put(body)
	}
	return err
}

// readUpTo reads on until the body has that many bytes, or the reply ends. It allocates once if the reply states its length.
func readUpTo(body *bytes.Buffer, reply *http.Response, total int) error {
	body.Grow(max(0, int(reply.ContentLength)) + bytes.MinRead)
	_, err := body.ReadFrom(io.LimitReader(reply.Body, int64(total-body.Len())))
	return err
}

// firstError matches Flink's first error up to its closing quote, or up to the last whole character that was read.
var firstError = regexp.MustCompile(`"errors"\s*:\s*\[\s*("(?:[^"\\]|\\u[[:xdigit:]]{4}|\\[^u])*)`)

// explanationOf returns the first line of the error in a reply, or "" if there is none.
func explanationOf(reply io.Reader) string {
	start, _ := io.ReadAll(io.LimitReader(reply, maxErrorBytes)) // Whatever could be read will do.
	match := firstError.FindSubmatch(start)
	var explanation string
	if match == nil || decoder.UnmarshalFromString(string(match[1])+`"`, &explanation) != nil {
		return ""
	}
	firstLine, _, _ := strings.Cut(explanation, "\n")
	return firstLine
}
