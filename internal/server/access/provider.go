package access

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
)

// Provider signs people in by OpenID Connect. It is looked up at each sign-in, so that its outage holds up nothing else.
type Provider struct {
	Issuer, ClientID, ClientSecret string
	Scopes                         []string
	GroupsClaim                    string
	AdminGroups, ViewerGroups      []string
}

// Attempt ties a provider's answer to the browser that asked for it. That browser keeps it in a cookie.
type Attempt struct{ State, Nonce, Verifier string }

// NewAttempt is random.
func NewAttempt() Attempt {
	return Attempt{State: rand.Text(), Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier()}
}

func (p *Provider) discover(ctx context.Context, redirectURL string) (*oidc.Provider, oauth2.Config, error) {
	provider, err := oidc.NewProvider(ctx, p.Issuer)
	if err != nil {
		return nil, oauth2.Config{}, fmt.Errorf("the sign-in provider can't be reached: %w", err)
	}
	return provider, oauth2.Config{
		ClientID: p.ClientID, ClientSecret: p.ClientSecret, Endpoint: provider.Endpoint(), RedirectURL: redirectURL,
		Scopes: append([]string{oidc.ScopeOpenID}, p.Scopes...),
	}, nil
}

// URL is where the person is to sign in.
func (p *Provider) URL(ctx context.Context, redirectURL string, attempt Attempt) (string, error) {
	_, config, err := p.discover(ctx, redirectURL)
	return config.AuthCodeURL(attempt.State, oidc.Nonce(attempt.Nonce), oauth2.S256ChallengeOption(attempt.Verifier)), err
}

// Redeem returns the person that a code stands for. It fails for one who has no role.
func (p *Provider) Redeem(ctx context.Context, redirectURL string, attempt Attempt, code string) (Caller, error) {
	provider, config, err := p.discover(ctx, redirectURL)
	if err != nil {
		return Caller{}, err
	}
	tokens, err := config.Exchange(ctx, code, oauth2.VerifierOption(attempt.Verifier))
	if err != nil {
		return Caller{}, fmt.Errorf("the provider did not accept the sign-in: %w", err)
	}
	raw, _ := tokens.Extra("id_token").(string)
	identity, err := provider.Verifier(&oidc.Config{ClientID: p.ClientID}).Verify(ctx, raw)
	if err != nil {
		return Caller{}, fmt.Errorf("the provider's ID token is not valid: %w", err)
	}
	if identity.Nonce != attempt.Nonce {
		return Caller{}, errors.New("the provider's ID token is of another sign-in")
	}
	var claims map[string]any
	if err := identity.Claims(&claims); err != nil {
		return Caller{}, err
	}
	if claims[p.GroupsClaim] == nil {
		if err := p.addGroups(ctx, provider, tokens, identity.Subject, claims); err != nil {
			return Caller{}, err
		}
	}
	return p.personOf(identity.Subject, claims)
}

// addGroups asks for those that the ID token lacks, as some providers give them only at their UserInfo endpoint.
func (p *Provider) addGroups(ctx context.Context, provider *oidc.Provider, tokens *oauth2.Token, subject string, claims map[string]any) error {
	if elsewhere, _ := claims["_claim_names"].(map[string]any); elsewhere[p.GroupsClaim] != nil {
		return errors.New("you are in more groups than the provider puts into a token: " +
			"have it send only the groups that are assigned to Slotwise, or use app roles with --oidc-groups-claim roles")
	}
	if provider.UserInfoEndpoint() == "" {
		return nil
	}
	info, err := provider.UserInfo(ctx, oauth2.StaticTokenSource(tokens))
	if err != nil {
		return fmt.Errorf("the ID token has no claim %q, and the provider's UserInfo failed: %w", p.GroupsClaim, err)
	}
	if info.Subject != subject {
		return errors.New("the provider's UserInfo is of another person")
	}
	return info.Claims(&claims)
}

// nameOf gives a name that anybody could have chosen only beside the subject, which the provider vouches for.
func nameOf(subject string, claims map[string]any) string {
	text := func(claim string) string {
		value, _ := claims[claim].(string)
		return value
	}
	if text("email") != "" && fmt.Sprint(claims["email_verified"]) != "false" { // Cognito sends a string.
		return text("email")
	}
	if chosen := cmp.Or(text("preferred_username"), text("name"), text("email")); chosen != "" {
		return fmt.Sprintf("%.100s (unverified, id %s)", chosen, subject)
	}
	return subject
}

func (p *Provider) personOf(subject string, claims map[string]any) (Caller, error) {
	person := Caller{Name: nameOf(subject, claims)}
	groups, isList := claims[p.GroupsClaim].([]any)
	if !isList {
		groups = []any{claims[p.GroupsClaim]}
	}
	isInAny := func(wanted []string) bool {
		return slices.ContainsFunc(wanted, func(group string) bool { return slices.Contains(groups, any(strings.TrimSpace(group))) })
	}
	switch {
	case isInAny(p.AdminGroups):
		person.Roles = []string{Admin}
	case isInAny(p.ViewerGroups):
		person.Roles = []string{Viewer}
	default:
		return person, fmt.Errorf("%s is in no group that has a role here, by the claim %q", person.Name, p.GroupsClaim)
	}
	return person, nil
}
