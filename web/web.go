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
	"slices"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"slotwise/internal/protocol"
	"slotwise/internal/simulate/sweep"
	"slotwise/internal/status"
	"slotwise/internal/status/report"
	"slotwise/internal/store"
	"slotwise/slots"
)

//go:embed templates static
var files embed.FS

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// Sources are what the pages show.
type Sources struct {
	Service  *status.Service
	Sweeper  *sweep.Sweeper
	Reporter *report.Reporter
	PersonOf func(context.Context) Person
	Log      *slog.Logger
}

// Person is who looks at a page. The name is empty if nobody is signed in.
type Person struct {
	Name      string
	MayChange bool
}

// Pages are all one level deep and link relatively, so that they work under a proxy's prefix.
type Pages struct {
	Sources
	templates *template.Template
}

// view is what a template gets.
type view struct {
	Title, Section string
	Query          query
	Now            time.Time
	Person         Person
	Data           any
}

var fileNames = []string{"style.css", "live.js", "page.js", "actions.js", "steady.js", "morph.js", "icon.svg", "idiomorph/idiomorph.esm.js"}

// IsFile reports whether a route is that of a script, a style sheet or an icon. The sign-in page needs those.
func IsFile(route string) bool { return slices.Contains(fileNames, strings.TrimPrefix(route, "/")) }

// New parses the templates.
func New(sources Sources) *Pages {
	isNode := func(name string) bool { return sources.Service.Snapshot().Node(name) != nil }
	return &Pages{sources, parseTemplates(sources.Service.Now, isNode)}
}

func parseTemplates(now func() time.Time, isNode func(string) bool) *template.Template {
	return template.Must(template.New("").Funcs(formats(now, isNode)).ParseFS(files, "templates/*.html"))
}

// AddTo registers the pages and their files.
func (p *Pages) AddTo(router gin.IRoutes) {
	for _, name := range fileNames {
		router.StaticFileFS("/"+name, "static/"+name, http.FS(files))
	}
	for _, page := range []struct {
		path, name, title, section string
		load                       func(context.Context, query) (any, error)
	}{
		{"/", "overview", "Overview", "overview", p.overview},
		{"/report", "report", "Report", "report", p.report},
		{"/nodes", "nodes", "Nodes", "nodes", p.nodes},
		{"/node", "node", "Node", "nodes", p.node},
		{"/clusters", "clusters", "Clusters", "clusters", p.clusters},
		{"/cluster", "cluster", "Cluster", "clusters", p.cluster},
		{"/job", "job", "Job", "clusters", p.job},
		{"/tuning", "tuning", "Tuning", "tuning", p.tuning},
		{"/settings", "settings", "Settings", "settings", p.settings},
		{"/changes", "changes", "Changes", "settings", p.changes},
		{"/decisions", "decisions", "Decisions", "decisions", p.decisions},
		{"/decision", "decision", "Decision", "decisions", p.decision},
		{"/moves", "moves", "Moves", "moves", p.moves},
	} {
		router.GET(page.path, func(c *gin.Context) {
			v := view{Title: page.title, Section: page.section, Query: query{c.Request.URL.Query()}}
			code, name := http.StatusOK, page.name
			data, err := load(c.Request.Context(), v.Query, page.load)
			v.Data = data
			if err != nil {
				code, v.Data = p.explain(c.Request.Context(), err)
				name = "error"
			}
			p.render(c, code, name, v)
		})
	}
}

func (p *Pages) render(c *gin.Context, code int, name string, v view) {
	v.Now, v.Person = p.Service.Now(), p.PersonOf(c.Request.Context())
	var html bytes.Buffer
	if err := p.templates.ExecuteTemplate(&html, name+".html", v); err != nil {
		panic(err)
	}
	c.Header("Content-Security-Policy", contentPolicy)
	c.Header("Cache-Control", "no-store")
	c.Data(code, "text/html; charset=utf-8", html.Bytes())
}

// SignIn is the page that asks who a person is.
type SignIn struct {
	// Next is the link to go on to, and Problem says why the last try failed.
	Next, Problem string
	HasProvider   bool
}

// SignIn sends that page.
func (p *Pages) SignIn(c *gin.Context, code int, page SignIn) {
	p.render(c, code, "signin", view{Title: "Sign in", Data: page})
}

// Refuse sends a page that says why a request was refused.
func (p *Pages) Refuse(c *gin.Context, code int, detail string) {
	problem := fault{"The request was refused:", detail + "."}
	if code == http.StatusNotFound {
		problem = fault{"There is no page at this address.", "Check its spelling, or start again from the menu."}
	}
	p.render(c, code, "error", view{Title: http.StatusText(code), Data: problem})
}

func load(ctx context.Context, q query, page func(context.Context, query) (any, error)) (any, error) {
	if name := q.Get("cluster"); name != "" && !protocol.IsClusterName(name) {
		return nil, &slots.FieldError{Field: "cluster", Problem: protocol.ClusterNameRule}
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	return page(ctx, q)
}

var errNoNodes = errors.New("no node is known")

type fault struct{ What, Next string }

func (p *Pages) explain(ctx context.Context, err error) (int, fault) {
	switch {
	case errors.As(err, new(*slots.FieldError)):
		return http.StatusBadRequest, fault{
			"This link has a bad value. " + err.Error() + ".",
			"Correct it, or start again from the menu.",
		}
	case errors.Is(err, errNoNodes):
		return http.StatusServiceUnavailable, fault{"No node is known just now.", "The overview says which source is missing or fails."}
	case errors.Is(err, store.ErrNoEvidence):
		return http.StatusNotFound, fault{
			"Only the summary of this decision is stored.",
			"The replica that made it was killed before it stored the evidence.",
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
