package access

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/authentication/request/bearertoken"
	"k8s.io/apiserver/pkg/authentication/token/tokenfile"
	"k8s.io/apiserver/pkg/authentication/user"
)

const pollInterval = 2 * time.Second

// Tokens follows a file in the format of Kubernetes' static tokens, which the apiserver's own authenticators check.
type Tokens struct {
	path    string
	log     *slog.Logger
	current atomic.Pointer[inForce]
	// lastPolled is the file's content at the last poll.
	lastPolled []byte
}

type inForce struct {
	authenticator *tokenfile.TokenAuthenticator
	// byHash has the same users, for the sessions that began with a token.
	byHash  map[string]Caller
	problem error
}

func inForceOf(users map[string]*user.DefaultInfo) *inForce {
	byHash := map[string]Caller{}
	for token, owner := range users {
		byHash[hashOf(token)] = Caller{Name: owner.Name, Roles: owner.Groups}
	}
	return &inForce{authenticator: tokenfile.New(users), byHash: byHash}
}

func hashOf(secret string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(secret))) }

// Load reads the file, and refuses one with a bad line. No error repeats any of its content.
func Load(path string, log *slog.Logger) (*Tokens, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	users, err := parse(content)
	if err != nil {
		return nil, err
	}
	t := &Tokens{path: path, log: log, lastPolled: content}
	t.current.Store(inForceOf(users))
	return t, nil
}

// Run follows the file until the context ends, so that tokens change with no restart.
func (t *Tokens) Run(ctx context.Context) error {
	wait.UntilWithContext(ctx, func(context.Context) { t.poll() }, pollInterval)
	return nil
}

// poll takes a change only when it sees it for the second time. A half-written file may be valid
// and still wrong: "hook:prod", cut short, is the role "hook".
func (t *Tokens) poll() {
	content, err := os.ReadFile(t.path)
	isSettled := bytes.Equal(content, t.lastPolled)
	t.lastPolled = content
	if isSettled {
		t.apply(content, err)
	}
}

// apply puts the good lines in force even if others are bad, so that a typo can't keep a removed token alive.
// Emptying the file ends all tokens.
func (t *Tokens) apply(content []byte, readErr error) {
	before := t.current.Load()
	after := &inForce{authenticator: before.authenticator, byHash: before.byHash}
	if readErr != nil {
		after.problem = fmt.Errorf("the token file can't be read, so its last tokens still work: %w", readErr)
	} else {
		users, err := parse(content)
		after = inForceOf(users)
		if err != nil {
			after.problem = fmt.Errorf("only the good lines of the token file are in force: %w", err)
		}
	}
	t.current.Store(after)
	if after.problem != nil && fmt.Sprint(after.problem) != fmt.Sprint(before.problem) {
		t.log.Warn("the token file needs repair", "error", after.problem)
	}
}

// Problem says what is wrong with the file and what follows from it, and never shows a token. It
// is nil if the file is good, or if the service has no tokens.
func (t *Tokens) Problem() error {
	if t == nil {
		return nil
	}
	return t.current.Load().problem
}

// Identify takes a bearer token, or from a browser a token as the password of basic authentication.
func (t *Tokens) Identify(request *http.Request) (caller Caller, isKnown bool) {
	if _, password, isBasic := request.BasicAuth(); isBasic {
		request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(password))
	}
	found, isKnown, _ := bearertoken.New(t.current.Load().authenticator).AuthenticateRequest(request) // Its only error is an unknown token.
	if !isKnown {
		return caller, false
	}
	return Caller{Name: found.User.GetName(), Roles: found.User.GetGroups()}, true
}
