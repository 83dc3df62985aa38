package server

import (
	"encoding/json"
	"net/http"
	"sync/atomic"

	"github.com/danielgtaylor/huma/v2"

	"slotwise/web"
)

// Routes answer for a service that waits for its database, until they are opened.
type Routes struct {
	handler atomic.Pointer[http.Handler]
}

// Open hands all further requests to the handler.
func (r *Routes) Open(handler http.Handler) { r.handler.Store(&handler) }

func (r *Routes) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	if handler := r.handler.Load(); handler != nil {
		(*handler).ServeHTTP(w, request)
		return
	}
	if request.URL.Path != "/healthz" && wantsPage(request) {
		web.Waiting(w)
		return
	}
	var body any = health{"ok"}
	w.Header().Set("Content-Type", "application/json")
	if request.URL.Path != "/healthz" {
		body = huma.Error503ServiceUnavailable("the service is waiting for its database; see its log")
		w.Header().Set("Content-Type", "application/problem+json")
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	_ = json.NewEncoder(w).Encode(body) // The caller may be gone.
}
