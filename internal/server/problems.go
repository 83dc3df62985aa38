package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/gin-gonic/gin"

	"slotwise/internal/control/moves"
	"slotwise/internal/store"
	"slotwise/slots"
)

func (s *server) problem(ctx context.Context, err error) error {
	var ready huma.StatusError
	var field *slots.FieldError
	switch {
	case err == nil || errors.As(err, &ready):
		return err
	case errors.As(err, &field):
		return huma.Error422UnprocessableEntity("", &huma.ErrorDetail{Location: field.Field, Message: field.Problem})
	case errors.As(err, new(moves.StateError)):
		return huma.Error409Conflict(err.Error())
	case errors.Is(err, store.ErrNotFound):
		return huma.Error404NotFound(err.Error())
	case errors.Is(err, store.ErrOtherQuarantine):
		return huma.Error412PreconditionFailed(err.Error())
	case errors.Is(err, store.ErrConflict):
		return huma.Error412PreconditionFailed("If-Match: " + err.Error())
	}
	trouble := store.TroubleOf(err)
	if ctx.Err() == nil {
		s.log.Error("a request failed", "kind", trouble, "error", err)
	}
	return huma.Error503ServiceUnavailable("the database " + trouble.Describe() + "; see the service's log")
}

// nameFields puts the first bad field in a problem's detail. It also keeps the reply small, where
// huma would echo the whole of a bad body once for each error.
func nameFields(_ huma.Context, _ string, body any) (any, error) {
	const maxErrors = 20
	problem, isProblem := body.(*huma.ErrorModel)
	if !isProblem || len(problem.Errors) == 0 {
		return body, nil
	}
	problem.Errors = problem.Errors[:min(len(problem.Errors), maxErrors)]
	for _, detail := range problem.Errors {
		detail.Location = strings.TrimPrefix(detail.Location, "body.")
		detail.Value = nil
	}
	first := problem.Errors[0]
	problem.Detail = strings.TrimPrefix(first.Location+": "+first.Message, ": ")
	return problem, nil
}

// wantsPage reports whether a person is following a link to the UI.
func wantsPage(request *http.Request) bool {
	return strings.Contains(request.Header.Get("Accept"), "text/html") && !strings.HasPrefix(request.URL.Path, "/api/")
}

// refuse gives a person a page, and a program a problem document.
func (s *server) refuse(c *gin.Context, code int, detail string) {
	if !wantsPage(c.Request) {
		refuse(c, code, detail)
		return
	}
	s.pages.Refuse(c, code, detail)
	c.Abort()
}

// refuse answers for the routes and checks that huma does not see.
func refuse(c *gin.Context, code int, detail string) {
	c.Header("Content-Type", "application/problem+json")
	c.AbortWithStatusJSON(code, huma.ErrorModel{Status: code, Title: http.StatusText(code), Detail: detail})
}

// notFound adds to a [store.ErrNotFound] what was looked for.
func notFound(err error, field, value string) error {
	if errors.Is(err, store.ErrNotFound) {
		return fmt.Errorf("%s %q: %w", field, value, err)
	}
	return err
}
