package record

import (
	"context"
	"time"
)

// Session is a person who has signed in.
type Session struct {
	Name  string   `json:"name"`
	Roles []string `json:"roles"`
	// TokenHash is set if they signed in with a token. The token file then decides their name and roles at each request.
	TokenHash string    `json:"tokenHash,omitempty"`
	ExpiresAt time.Time `json:"expiresAt"`
}

type actorKey struct{}

// WithActor names who makes the changes that are made with this context.
func WithActor(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, actorKey{}, name)
}

// ActorOf is empty for the service's own changes.
func ActorOf(ctx context.Context) string {
	name, _ := ctx.Value(actorKey{}).(string)
	return name
}

type alreadySoKey struct{}

// OnAlreadySo has note called if a change that is made with the context finds nothing to change.
func OnAlreadySo(ctx context.Context, note func()) context.Context {
	return context.WithValue(ctx, alreadySoKey{}, note)
}

// NoteAlreadySo does nothing for the service's own changes.
func NoteAlreadySo(ctx context.Context) {
	if note, isWanted := ctx.Value(alreadySoKey{}).(func()); isWanted {
		note()
	}
}
