package server_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"slotwise/internal/protocol"
	"slotwise/internal/server"
	"slotwise/internal/server/servertest"
)

func TestABodyFullOfEmptyItemsIsRefusedBeforeItIsDecoded(t *testing.T) {
	r := shopRig(t)
	full := func(before, item, after string, mebibytes int) string {
		return before + strings.Repeat(item+",", mebibytes<<20/len(item+",")) + item + after
	}
	refuse := func(port http.Handler, path, body, limit string) {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		reply := r.CallAt(port, http.MethodPost, path, body, in("shop/etl"))
		runtime.ReadMemStats(&after)
		require.Equal(t, http.StatusRequestEntityTooLarge, reply.Code, path)
		require.Contains(t, reply.Body.String(), limit, path)
		require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(8*len(body)), path)
	}
	for _, route := range []string{"orderings", "assignments", "check-ins"} {
		refuse(r.api, "/api/v1/clusters/etl/"+route, full(`{"jobs":[`, "{}", "]}", 15), "125000 JSON objects")
		refuse(r.api, "/api/v1/clusters/etl/"+route, full(`{"unknown":[`, "0", "]}", 2), "500000 JSON values")
	}
	refuse(r.api, "/api/v1/clusters/etl/outcomes", `{"unknown":[`+strings.Repeat("{},", 300_000)+"{}]}", "5000 JSON objects")
	refuse(r.webhook, server.AdmissionPath, full(`{"request":{"object":{"spec":{"containers":[`, "{}", "]}}}}", 6), "25000 JSON objects")
}

func TestLongIdsCannotFillTheDatabase(t *testing.T) {
	r := shopRig(t)
	withID := func(id string) protocol.Request {
		request := r.Request(100_000)
		request.TaskManagers = []protocol.TaskManager{{ID: id, Slots: 100_000, FreeSlots: 100_000}}
		return request
	}
	for _, id := range []string{strings.Repeat("x", 512), strings.Repeat("\x01", 100)} {
		reply := r.post("etl/orderings", withID(id), as("hook"))
		require.Equal(t, http.StatusUnprocessableEntity, reply.Code)
		require.Contains(t, reply.Body.String(), "over the limit of 10 MiB")
	}

	var last *httptest.ResponseRecorder
	for sent := 0; sent < 20 && (last == nil || last.Code == http.StatusOK); sent++ {
		last = r.post("etl/orderings", withID(strings.Repeat("x", 100)), in("bank/etl"))
	}
	require.Equal(t, http.StatusTooManyRequests, last.Code)
	require.Contains(t, last.Body.String(), "the namespace bank has used its share of storage")
	require.Equal(t, http.StatusOK, r.orderAs("shop/etl", "etl"))
}

func TestTaskManagersThatTheWatchDoesNotShowAreNotAllRemembered(t *testing.T) {
	r := shopRig(t)
	request := protocol.Request{Jobs: []protocol.Job{}}
	for i := range 5000 {
		request.TaskManagers = append(request.TaskManagers, protocol.TaskManager{ID: fmt.Sprint(i), Slots: 1})
	}
	servertest.Decode[any](r.Rig, r.post("etl/orderings", request, in("bank/etl")))
	require.Len(t, r.Cluster("etl.bank").TaskManagers, 50)
}

// listen serves the API on loopback, as the service does.
func (r *teams) listen() (address string) {
	plain, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(r.T, err)
	listener, httpServer := server.NewConnections().Listen(plain, nil, r.api)
	go func() { assert.ErrorIs(r.T, httpServer.Serve(listener), http.ErrServerClosed) }()
	r.T.Cleanup(func() { assert.NoError(r.T, httpServer.Close()) })
	return plain.Addr().String()
}

// send writes the start of a request from an address, and leaves the connection open.
func send(t *testing.T, from, to, text string) net.Conn {
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(from)}}
	connection, err := dialer.Dial("tcp", to)
	require.NoError(t, err)
	t.Cleanup(func() { _ = connection.Close() })
	_, _ = io.WriteString(connection, text) // The service may have refused it already.
	return connection
}

func orderingHead(pod string, length int) string {
	return fmt.Sprintf("POST /api/v1/clusters/etl/orderings HTTP/1.1\r\nHost: slotwise\r\n%s\r\nContent-Length: %d\r\n\r\n", in(pod), length)
}

func statusOn(connection net.Conn) (string, error) {
	return bufio.NewReader(connection).ReadString('\n')
}

func (r *teams) requireServed(address string, padding int) {
	const body = `{"jobs":[],"taskManagers":[]}`
	request := orderingHead("shop/etl", len(body)+padding) + body + strings.Repeat(" ", padding)
	status, err := statusOn(send(r.T, "127.0.0.1", address, request))
	require.NoError(r.T, err)
	require.Contains(r.T, status, "200")
}

func TestBodiesThatStallHoldUpNoOtherRequest(t *testing.T) {
	r := shopRig(t)
	require.Equal(t, []string{"etl.shop", "etl.bank"}, []string{r.nameAt("etl", "", in("shop/etl")), r.nameAt("etl", "", in("bank/etl"))})
	address := r.listen()
	for range 20 {
		send(t, "127.0.0.1", address, orderingHead("shop/etl", 15<<20)+"{")
	}
	// These fill all the room that there is for bodies, and more.
	for range 20 {
		send(t, "127.0.0.1", address, orderingHead("bank/etl", 15<<20)+strings.Repeat(" ", 8<<20))
	}
	r.requireServed(address, 0)
	r.requireServed(address, 15<<20)
}

func TestHeadersWithoutEndCostOnlyTheirSenderItsConnections(t *testing.T) {
	r := shopRig(t)
	require.Equal(t, "etl.shop", r.nameAt("etl", "", in("shop/etl")))
	address := r.listen()
	ended := make(chan error, 450)
	for range cap(ended) {
		connection := send(t, "127.0.0.2", address, "GET / HTTP/1.1\r\n"+strings.Repeat("a: b\r\n", 5000))
		require.NoError(t, connection.SetReadDeadline(time.Now().Add(8*time.Second))) // The service's own timeout is later.
		go func() {
			_, err := statusOn(connection)
			ended <- err
		}()
	}
	require.NotErrorIs(t, <-ended, os.ErrDeadlineExceeded)
	r.requireServed(address, 0)
}
