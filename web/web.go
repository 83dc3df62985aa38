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
	"slotwise/internal/record"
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

// With is the same view of other data, for a template that several pages share.
func (v view) With(data any) view {
	v.Data = data
	return v
}

var fileNames = []string{"style.css", "live.js", "page.js", "actions.js", "steady.js", "edits.js", "icon.svg", "idiomorph/idiomorph.esm.js"}

// IsFile reports whether a route is that of a script, a style sheet or an icon. The sign-in page needs those.
func IsFile(route string) bool { return slices.Contains(fileNames, strings.TrimPrefix(route, "/")) }

// New parses the templates.
func New(sources Sources) *Pages {
	// A node that has left keeps its page for as long as its quarantine lasts.
	isNode := func(name string) bool {
		view, err := sources.Service.Of(sources.Service.Snapshot(), record.Fleet)
		return err == nil && (view.Snapshot().Node(name) != nil || view.Known().Quarantines.Of(name, view.Now()) != nil)
	}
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
		{"/", "jobs", "Jobs", "jobs", p.jobs},
		{"/jobs", "jobs", "Jobs", "jobs", p.jobs},
		{"/overview", "overview", "Overview", "overview", p.overview},
		{"/report", "report", "Report", "report", p.report},
		{"/nodes", "nodes", "Nodes", "nodes", p.nodes},
		{"/node", "node", "Node", "nodes", p.node},
		{"/clusters", "clusters", "Clusters", "clusters", p.clusters},
		{"/cluster", "cluster", "Cluster", "clusters", p.cluster},
		{"/job", "job", "Job", "jobs", p.job},
		{"/tuning", "tuning", "Tuning", "tuning", p.tuning},
		{"/settings", "settings", "Settings", "settings", p.settings},
		{"/changes", "changes", "Changes", "changes", p.changes},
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

// Waiting sends the page of a service that has no database yet. It needs no other file, and loads itself again.
func Waiting(w http.ResponseWriter) {
	page, _ := files.ReadFile("templates/waiting.html") // It is embedded.
	w.Header().Set("Content-Security-Policy", contentPolicy)
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(http.StatusServiceUnavailable)
	_, _ = w.Write(page) // The caller may be gone.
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

// fault is what a page says in place of its content.
type fault struct{ What, Next string }

func (f fault) Error() string { return f.What }

func (p *Pages) explain(ctx context.Context, err error) (int, fault) {
	var explained fault
	switch {
	case errors.As(err, new(*slots.FieldError)):
		return http.StatusBadRequest, fault{
			"This link has a bad value. " + err.Error() + ".",
			"Correct it, or start again from the menu.",
		}
	case errors.As(err, &explained):
		return http.StatusServiceUnavailable, explained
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
