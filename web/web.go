// Package web is the operators' UI. The service renders each page whole, and one script keeps it
// current and sends its forms to the API. It loads nothing from elsewhere.
package web

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"html/template"
	"log/slog"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"

	"slotwise/internal/protocol"
	"slotwise/internal/simulate/sweep"
	"slotwise/internal/status"
	"slotwise/internal/store"
	"slotwise/slots"
)

//go:embed templates static
var files embed.FS

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// Pages are all one level deep and link relatively, so that they work under a proxy's prefix.
type Pages struct {
	Service *status.Service
	Sweeper *sweep.Sweeper
	Log     *slog.Logger
}

// view is what a template gets.
type view struct {
	Title, Section string
	Query          query
	Now            time.Time
	Data           any
}

// AddTo registers the pages and their files.
func (p Pages) AddTo(router gin.IRoutes) {
	templates := template.Must(template.New("").Funcs(formats(p.Service.Now)).ParseFS(files, "templates/*.html"))
	for _, name := range []string{"style.css", "live.js", "morph.js", "icon.svg"} {
		router.StaticFileFS("/"+name, "static/"+name, http.FS(files))
	}
	router.StaticFileFS("/idiomorph/idiomorph.esm.js", "static/idiomorph/idiomorph.esm.js", http.FS(files))
	for _, page := range []struct {
		path, name, title, section string
		load                       func(context.Context, query) (any, error)
	}{
		{"/", "overview", "Overview", "overview", p.overview},
		{"/nodes", "nodes", "Nodes", "nodes", p.nodes},
		{"/node", "node", "Node", "nodes", p.node},
		{"/cluster", "cluster", "Cluster", "overview", p.cluster},
		{"/job", "job", "Job", "overview", p.job},
		{"/tuning", "tuning", "Tuning", "tuning", p.tuning},
		{"/decisions", "decisions", "Decisions", "decisions", p.decisions},
		{"/decision", "decision", "Decision", "decisions", p.decision},
		{"/moves", "moves", "Moves", "moves", p.moves},
	} {
		router.GET(page.path, func(c *gin.Context) {
			v := view{Title: page.title, Section: page.section, Query: query{c.Request.URL.Query()}, Now: p.Service.Now()}
			code := http.StatusOK
			name := page.name
			data, err := load(c.Request.Context(), v.Query, page.load)
			v.Data = data
			if err != nil {
				code, v.Data = p.explain(c.Request.Context(), err)
				name = "error"
			}
			var html bytes.Buffer
			if err := templates.ExecuteTemplate(&html, name+".html", v); err != nil {
				panic(err)
			}
			c.Header("Content-Security-Policy", contentPolicy)
			c.Header("Cache-Control", "no-store")
			c.Data(code, "text/html; charset=utf-8", html.Bytes())
		})
	}
}

func load(ctx context.Context, q query, page func(context.Context, query) (any, error)) (any, error) {
	if name := q.Get("cluster"); name != "" && !protocol.IsClusterName(name) {
		return nil, &slots.FieldError{Field: "cluster", Problem: protocol.ClusterNameRule}
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	return page(ctx, q)
}

type fault struct{ What, Next string }

func (p Pages) explain(ctx context.Context, err error) (int, fault) {
	switch {
	case errors.As(err, new(*slots.FieldError)):
		return http.StatusBadRequest, fault{
			"This link has a bad value. " + err.Error() + ".",
			"Correct it, or start again from the menu.",
		}
	case errors.Is(err, store.ErrNoEvidence):
		return http.StatusNotFound, fault{
			"Only the summary of this decision is stored.",
			"The replica that made it has not stored its evidence yet, or was killed first.",
		}
	case errors.Is(err, store.ErrNotFound):
		return http.StatusNotFound, fault{
			"Slotwise does not know this one.",
			"Check its spelling. It may also have left the fleet, or be older than --retention.",
		}
	case ctx.Err() == nil:
		p.Log.Error("a page failed", "error", err)
	}
	return http.StatusServiceUnavailable, fault{
		"The database " + store.TroubleOf(err).Describe() + ".",
		"Jobs still get their slots. The overview, or slotwise doctor, says how to fix it.",
	}
}
