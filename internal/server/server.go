// Package server runs the pipeline: it serves the routes of the hook and of operators, and runs the background loops.
package server

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"reflect"
	"runtime/debug"
	"time"

	"github.com/bytedance/sonic"
	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humagin"
	"github.com/gin-gonic/gin"

	"slotwise/internal/protocol"
	"slotwise/internal/record"
	"slotwise/internal/server/access"
	"slotwise/internal/simulate/sweep"
	"slotwise/slots"
	"slotwise/web"
)

type server struct {
	Stages
	Access
	http.Handler
	intake  *intake
	api     huma.API
	sweeper *sweep.Sweeper
	pages   *web.Pages
	metrics *metrics
	log     *slog.Logger
}

// Server serves all routes of the API and the UI.
type Server interface {
	http.Handler
	WebhookPort(Proof) http.Handler
}

// New adds all routes.
func New(stages Stages, callers Access, version string, log *slog.Logger) Server {
	s := &server{Stages: stages, Access: callers, sweeper: sweep.New(stages.Status, stages.History), metrics: newMetrics(stages), log: log}
	s.intake = newIntake()
	stages.Status.TokenProblem = callers.Tokens.Problem
	stages.Gate.IsLabelled = stages.IsLabelled
	stages.Status.Pauses = stages.Rescuer.Pauses
	s.pages = web.New(web.Sources{Service: s.Status, Sweeper: s.sweeper, Reporter: s.Reporter, PersonOf: s.personOf, Log: log})

	gin.SetMode(gin.ReleaseMode)
	router := gin.New()
	s.Handler = router
	router.HandleMethodNotAllowed = true
	router.Use(s.recovery(), s.guard, s.authorize, s.placeHook, s.renewRules, s.spellOutNames, s.takeInBody, s.audit)
	router.NoRoute(func(c *gin.Context) {
		s.refuse(c, http.StatusNotFound, "there is no such route; /openapi.json lists them")
	})
	router.NoMethod(func(c *gin.Context) {
		s.refuse(c, http.StatusMethodNotAllowed, "the Allow header lists this route's methods")
	})

	s.api = humagin.New(router, description(version))
	s.addHookRoutes()
	s.addFleetRoutes()
	s.addBenchmarkRoutes()
	s.addClusterRoutes()
	s.addSettingsRoutes()
	s.addDecisionRoutes()
	s.addMoveRoutes()
	s.addLoanRoutes()
	s.addHoldRoutes()
	s.addQuarantineRoutes()
	s.addAuditRoutes()
	s.addCallerRoute()
	s.addProbes()
	for path, review := range s.reviews() {
		router.POST(path, review)
	}
	router.GET("/metrics", gin.WrapH(s.metrics.handler))
	s.addSignIn(router)
	s.pages.AddTo(router)
	return s
}

// recovery replaces Gin's own report of a panic, which would print the request's headers.
func (s *server) recovery() gin.HandlerFunc {
	return gin.CustomRecoveryWithWriter(nil, func(c *gin.Context, cause any) {
		s.log.Error("a request panicked", "route", c.FullPath(), "cause", cause, "stack", string(debug.Stack()))
		s.refuse(c, http.StatusInternalServerError, "see the service's log")
	})
}

func description(version string) huma.Config {
	config := huma.DefaultConfig("Slotwise", version)
	config.Info.Description = "Slot orderings for Apache Flink, from the load of its nodes. Errors are RFC 9457 problem documents."
	// The default hook adds a $schema key to replies, and the default docs page loads from the internet.
	config.CreateHooks = nil
	config.DocsPath, config.SchemasPath = "", ""
	format := huma.Format{Marshal: huma.DefaultJSONFormat.Marshal, Unmarshal: sonic.ConfigStd.Unmarshal}
	config.Formats = map[string]huma.Format{"application/json": format, "json": format}
	config.Transformers = []huma.Transformer{nameFields}
	config.Components.Schemas = huma.NewMapRegistry("#/components/schemas/", schemaName)
	config.Components.Schemas.RegisterTypeAlias(reflect.TypeFor[json.Number](), reflect.TypeFor[float64]())
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{
		"token": {Type: "http", Scheme: "bearer", Description: "Needed if the service has --auth-file"},
	}
	config.Security = []map[string][]string{{}, {"token": {}}}
	return config
}

// reply is a response with nothing but a body.
type reply[T any] struct{ Body T }

// requestTimeout keeps a frozen Postgres from holding a request for as long as its caller waits.
const requestTimeout = 10 * time.Second

// route registers an operation, and turns its errors into problem documents.
func route[I, O any](s *server, op huma.Operation, handle func(context.Context, *I) (*O, error)) {
	huma.Register(s.api, op, func(ctx context.Context, input *I) (*O, error) {
		limited, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		output, err := handle(limited, input)
		return output, s.problem(ctx, err)
	})
}

func operation(method, path, id, summary string) huma.Operation {
	return huma.Operation{Method: method, Path: path, OperationID: id, Summary: summary}
}

// get registers a read.
func get[I, O any](s *server, path, id, summary string, read func(context.Context, *I) (O, error)) {
	route(s, operation(http.MethodGet, path, id, summary),
		func(ctx context.Context, input *I) (*reply[O], error) {
			body, err := read(ctx, input)
			return &reply[O]{body}, err
		})
}

// ClusterPath is exported only because huma fills no other embedded struct.
type ClusterPath struct {
	Cluster string `path:"cluster"`
}

// Resolve refuses a bad name before the handler runs.
func (p *ClusterPath) Resolve(huma.Context) []error {
	if protocol.IsClusterName(p.Cluster) {
		return nil
	}
	return []error{&huma.ErrorDetail{Location: "path.cluster", Message: protocol.ClusterNameRule}}
}

// checkClusterFilter lets the empty name pass, which stands for all clusters.
func checkClusterFilter(name string) error {
	if name == record.Fleet || protocol.IsClusterName(name) {
		return nil
	}
	return &slots.FieldError{Field: "cluster", Problem: protocol.ClusterNameRule}
}

// renewRules lets a request see each change that any replica has made before it, and the next one see its own. The
// hook's calls check that along with their first read.
func (s *server) renewRules(c *gin.Context) {
	if role := roleFor(c); role == "" || role == access.Hook {
		return
	}
	renew := func() { _ = s.Views.Try(c.Request.Context(), s.Views.RenewRules) } // In an outage the copy must do.
	renew()
	if isChange(c) {
		c.Next()
		renew()
	}
}

// schemaName has the package's name, which keeps apart the types of one name.
func schemaName(t reflect.Type, hint string) string {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Name() == "" {
		return huma.DefaultSchemaNamer(t, hint)
	}
	return t.String()
}
